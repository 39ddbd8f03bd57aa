# docs/guides/deploy.md gives the commands. They need a Secret named ledgerhook, and your policy
# in this folder as ledgerhook.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: ledgerhook

resources:
  - migrate.yaml
  - api.yaml
  - worker.yaml
  - ingress.yaml

# Build the image from the Dockerfile, push it, and name it here.
images:
  - name: ledgerhook
    newName: registry.example.com/ledgerhook
    newTag: '1'

# The generated name holds a digest of the policy, so a new policy replaces the pods.
configMapGenerator:
  - name: ledgerhook-policy
    files: [ledgerhook.yaml]
