apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledgerhook-worker
  labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: worker }
spec:
  replicas: 1
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: worker }
    spec:
      # The stop takes 8 s at most.
      terminationGracePeriodSeconds: 15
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
          args: [serve, --role, worker]
          envFrom:
            - secretRef: { name: ledgerhook }
          # These win over any of the same name in the Secret.
          env:
            - { name: HOST, value: 0.0.0.0 }
            - { name: PORT, value: '3000' }
            - { name: POLICY_FILE, value: /etc/ledgerhook/ledgerhook.yaml }
          ports:
            - { name: http, containerPort: 3000 }
          volumeMounts:
            - { name: policy, mountPath: /etc/ledgerhook, readOnly: true }
          startupProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: 250m, memory: 400Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      volumes:
        - name: policy
          configMap: { name: ledgerhook-policy }
