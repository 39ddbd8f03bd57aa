# Runs before the pods are replaced, so that a migration that fails stops the deploy.
apiVersion: batch/v1
kind: Job
metadata:
  name: ledgerhook-migrate
  labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: migrate }
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: migrate }
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: ledgerhook
          image: ledgerhook
          args: [migrate]
          # It gets none of the Stripe or API keys.
          env:
            - name: DATABASE_URL
              valueFrom: { secretKeyRef: { name: ledgerhook, key: DATABASE_URL } }
            - name: DATABASE_DIRECT_URL
              valueFrom:
                { secretKeyRef: { name: ledgerhook, key: DATABASE_DIRECT_URL, optional: true } }
            - name: REDIS_URL
              valueFrom: { secretKeyRef: { name: ledgerhook, key: REDIS_URL, optional: true } }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
