defaultPlan: free

plans:
  free:
    allowances:
      words: { amount: 100, every: month }

  pro:
    stripe: [price_pro]
    trial: 14d
    replaces: [free]
    features:
      reports: true
    allowances:
      words: { amount: 5000, every: month }

access:
  grace: 3d

destinations:
  - url: http://127.0.0.1:4000/messages
    secretEnv: APP_WEBHOOK_SECRET
    types: [trial.ending, invoice.payment_failed]
