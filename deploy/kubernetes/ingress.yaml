# Only Stripe's webhooks come from outside. Name your own host and its certificate, and add
# ingressClassName if your cluster has no default class.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ledgerhook
  labels: { app.kubernetes.io/name: ledgerhook, app.kubernetes.io/component: api }
spec:
  tls:
    - hosts: [ledgerhook.example.com]
      secretName: ledgerhook-tls
  rules:
    - host: ledgerhook.example.com
      http:
        paths:
          - path: /webhooks/stripe
            pathType: Exact
            backend:
              service: { name: ledgerhook, port: { name: http } }
