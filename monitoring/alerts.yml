# Every process reports the same gauges, so rules take their `max`; counters are each process's own.
# Rules on `ledgerhook_open_alerts` end when an operator resolves that alert.
groups:
  - name: ledgerhook
    rules:
      - alert: LedgerhookDown
        expr: up{job="ledgerhook"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A Ledgerhook process does not answer
          description: Check the process, and that Prometheus sends a valid API key.

      - alert: LedgerhookDatabaseDown
        expr: ledgerhook_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Ledgerhook cannot read its database
          description: Webhooks and lookups are answered with 503 while the database is out of reach.

      - alert: LedgerhookWebhooksNotStored
        expr: >-
          sum by (job) (increase(ledgerhook_webhooks_refused_total{cause=~"overloaded|not_stored"}[10m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Webhooks cannot be stored
          description: Stripe sends them again. Check the load of the database, and that it takes writes.

      - alert: LedgerhookBadSignatures
        expr: >-
          sum by (job) (increase(ledgerhook_webhooks_refused_total{cause=~"bad_signature|stale_signature"}[1h])) >= 5
        labels: { severity: warning }
        annotations:
          summary: Webhooks fail their signature check
          description: Check STRIPE_WEBHOOK_SECRET and the clock of the server.

      - alert: LedgerhookWebhooksLate
        expr: >-
          histogram_quantile(0.5, sum by (job, le) (rate(ledgerhook_event_delivery_lag_seconds_bucket[15m]))) > 300
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Most webhooks come over 5 minutes late
          description: Look for failed deliveries in Stripe's dashboard, and at Stripe's status.

      - alert: LedgerhookWebhooksSilent
        expr: max by (job) (ledgerhook_open_alerts{kind="webhooks_silent"}) > 0
        labels: { severity: critical }
        annotations:
          summary: Webhooks have gone silent
          description: Check in Stripe's dashboard that the endpoint is enabled, then reconcile.

      - alert: LedgerhookLiveEventsAtTest
        expr: max by (job) (ledgerhook_open_alerts{kind="live_events_at_test"}) > 0
        labels: { severity: critical }
        annotations:
          summary: Live events reach a test install
          description: Point Stripe's live endpoint at a live install.

      - alert: LedgerhookInboxBacklog
        expr: max by (job) (ledgerhook_inbox_oldest_pending_age_seconds) > 300
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Events are waiting
          description: Check that a worker is running, and read why the oldest pending event waits.

      - alert: LedgerhookEventsFailing
        expr: >-
          sum by (job) (increase(ledgerhook_event_attempts_total{result!="processed"}[15m]))
          / sum by (job) (increase(ledgerhook_event_attempts_total[15m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of attempts to apply events fail
          description: Read the reason of the pending events.

      - alert: LedgerhookDeadEvents
        expr: max by (job) (ledgerhook_open_alerts{kind="dead_events"}) > 0
        labels: { severity: critical }
        annotations:
          summary: Events could not be applied
          description: Read the reason of each dead event, mend its cause, and replay it.

      - alert: LedgerhookOutboxBacklog
        expr: max by (job) (ledgerhook_outbox_oldest_pending_age_seconds) > 900
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Messages are waiting
          description: Check that each destination answers with a 2xx.

      - alert: LedgerhookDeadDeliveries
        expr: max by (job) (ledgerhook_open_alerts{kind="dead_deliveries"}) > 0
        labels: { severity: warning }
        annotations:
          summary: Messages could not be delivered
          description: Mend the destination, then replay its dead deliveries, or discard them.

      - alert: LedgerhookActionStuck
        expr: max by (job) (ledgerhook_open_alerts{kind="action_stuck"}) > 0
        labels: { severity: warning }
        annotations:
          summary: A refund or cancellation is stuck
          description: Check that a worker runs, and that its Stripe key may write. Do not ask again.

      - alert: LedgerhookActionFailed
        expr: max by (job) (ledgerhook_open_alerts{kind="action_failed"}) > 0
        labels: { severity: warning }
        annotations:
          summary: A refund or cancellation failed
          description: Look at it in Stripe's dashboard, then ask again or resolve the alert.

      - alert: LedgerhookOpenDifferences
        expr: max by (job) (ledgerhook_open_differences) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Differences are open
          description: Compare both values of each, then reconcile, or dismiss it with a note.

      - alert: LedgerhookReconciliationOverdue
        expr: max by (job) (ledgerhook_reconciliation_overdue) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The reconciliation is overdue
          description: Read what the last run left out, and reconcile.

      - alert: LedgerhookStripeCallsFailing
        expr: >-
          sum by (job) (increase(ledgerhook_stripe_calls_total{result!="ok"}[15m]))
          / sum by (job) (increase(ledgerhook_stripe_calls_total[15m])) > 0.5
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Most calls to Stripe fail
          description: Check STRIPE_SECRET_KEY, STRIPE_CALLS_PER_SECOND and Stripe's status.

      - alert: LedgerhookCacheBypassed
        expr: >-
          sum by (job) (increase(ledgerhook_cache_reads_total{result="bypass"}[5m]))
          / sum by (job) (increase(ledgerhook_cache_reads_total[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Lookups go past the cache
          description: The API cannot poll the database in time. Check its load and DATABASE_POOL_SIZE.
