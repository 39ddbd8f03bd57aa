apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledgerhook-api
  labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
  template:
    metadata:
      labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
    spec:
      # The pause before the stop takes 5 s, and the stop takes 8 s at most.
      terminationGracePeriodSeconds: 20
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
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
          args: [serve, --role, api]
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
          # Not /health/ready, which fails on every pod at once while the database is read-only
          # or full. The pods can still answer lookups then, so they must stay in the Service.
          readinessProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Requests go on arriving for a moment after the pod has left the Service.
          lifecycle:
            preStop:
              exec: { command: [sleep, '5'] }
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
---
apiVersion: v1
kind: Service
metadata:
  name: ledgerhook
  labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
spec:
  selector: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ledgerhook-api
  labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
