customerKey: tenant_id
defaultPlan: free
plans:
  free:
    features: { projects: 3 }
  pro:
    stripe: [price_pro]
    features: { reports: true, projects: 50 }
destinations:
  - url: http://127.0.0.1:4000/billing
    secretEnv: APP_WEBHOOK_SECRET
    types: [entitlements.changed, invoice.paid]
