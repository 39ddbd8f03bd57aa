# promtool test rules monitoring/alerts.test.yml
# Each rule has a case that fires it, and a near miss that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: Down fires
    interval: 1m
    input_series:
      - series: up{job="ledgerhook"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookDown",severity="critical"}'
            value: 1

  - name: Down stays quiet
    interval: 1m
    input_series:
      - series: up{job="ledgerhook"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: DatabaseDown fires
    interval: 1m
    input_series:
      - series: ledgerhook_database_up{job="ledgerhook"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookDatabaseDown",severity="critical"}'
            value: 1

  - name: DatabaseDown stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_database_up{job="ledgerhook"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: WebhooksNotStored fires
    interval: 1m
    input_series:
      - series: ledgerhook_webhooks_refused_total{job="ledgerhook",cause="not_stored"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookWebhooksNotStored",severity="critical"}'
            value: 1

  - name: WebhooksNotStored stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_webhooks_refused_total{job="ledgerhook",cause="not_stored"}
        values: 0x70 1x20
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: BadSignatures fires
    interval: 1m
    input_series:
      - series: ledgerhook_webhooks_refused_total{job="ledgerhook",cause="bad_signature"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookBadSignatures",severity="warning"}'
            value: 1

  - name: BadSignatures stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_webhooks_refused_total{job="ledgerhook",cause="missing_signature"}
        values: 0+9x90
      - series: ledgerhook_webhooks_refused_total{job="ledgerhook",cause="bad_signature"}
        values: 0x70 2x20
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: WebhooksLate fires
    interval: 1m
    input_series:
      - series: ledgerhook_event_delivery_lag_seconds_bucket{job="ledgerhook",le="300"}
        values: 0+1x90
      - series: ledgerhook_event_delivery_lag_seconds_bucket{job="ledgerhook",le="900"}
        values: 0+9x90
      - series: ledgerhook_event_delivery_lag_seconds_bucket{job="ledgerhook",le="+Inf"}
        values: 0+9x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookWebhooksLate",severity="warning"}'
            value: 1

  - name: WebhooksLate stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_event_delivery_lag_seconds_bucket{job="ledgerhook",le="300"}
        values: 0+8x90
      - series: ledgerhook_event_delivery_lag_seconds_bucket{job="ledgerhook",le="900"}
        values: 0+9x90
      - series: ledgerhook_event_delivery_lag_seconds_bucket{job="ledgerhook",le="+Inf"}
        values: 0+9x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: WebhooksSilent fires
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="webhooks_silent"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookWebhooksSilent",severity="critical"}'
            value: 1

  - name: WebhooksSilent stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="webhooks_silent"}
        values: 0x90
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="dispute_open"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: LiveEventsAtTest fires
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="live_events_at_test"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookLiveEventsAtTest",severity="critical"}'
            value: 1

  - name: LiveEventsAtTest stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="live_events_at_test"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: InboxBacklog fires
    interval: 1m
    input_series:
      - series: ledgerhook_inbox_oldest_pending_age_seconds{job="ledgerhook"}
        values: 0+60x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookInboxBacklog",severity="critical"}'
            value: 1

  - name: InboxBacklog stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_inbox_oldest_pending_age_seconds{job="ledgerhook"}
        values: 0x89 86400
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: EventsFailing fires
    interval: 1m
    input_series:
      - series: ledgerhook_event_attempts_total{job="ledgerhook",result="retry"}
        values: 0+10x90
      - series: ledgerhook_event_attempts_total{job="ledgerhook",result="processed"}
        values: 0+90x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookEventsFailing",severity="warning"}'
            value: 1

  - name: EventsFailing stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_event_attempts_total{job="ledgerhook",result="retry"}
        values: 0+1x90
      - series: ledgerhook_event_attempts_total{job="ledgerhook",result="processed"}
        values: 0+99x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: DeadEvents fires
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="dead_events"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookDeadEvents",severity="critical"}'
            value: 1

  - name: DeadEvents stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="dead_events"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: OutboxBacklog fires
    interval: 1m
    input_series:
      - series: ledgerhook_outbox_oldest_pending_age_seconds{job="ledgerhook"}
        values: 0+60x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookOutboxBacklog",severity="warning"}'
            value: 1

  - name: OutboxBacklog stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_outbox_oldest_pending_age_seconds{job="ledgerhook"}
        values: 600x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: DeadDeliveries fires
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="dead_deliveries"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookDeadDeliveries",severity="warning"}'
            value: 1

  - name: DeadDeliveries stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="dead_deliveries"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: ActionStuck fires
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="action_stuck"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookActionStuck",severity="warning"}'
            value: 1

  - name: ActionStuck stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="action_stuck"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: ActionFailed fires
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="action_failed"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookActionFailed",severity="warning"}'
            value: 1

  - name: ActionFailed stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_open_alerts{job="ledgerhook",kind="action_failed"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: OpenDifferences fires
    interval: 1m
    input_series:
      - series: ledgerhook_open_differences{job="ledgerhook"}
        values: 2x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookOpenDifferences",severity="warning"}'
            value: 1

  - name: OpenDifferences stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_open_differences{job="ledgerhook"}
        values: 0x60 2x30
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: ReconciliationOverdue fires
    interval: 1m
    input_series:
      - series: ledgerhook_reconciliation_overdue{job="ledgerhook"}
        values: 1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookReconciliationOverdue",severity="warning"}'
            value: 1

  - name: ReconciliationOverdue stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_reconciliation_overdue{job="ledgerhook"}
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: StripeCallsFailing fires
    interval: 1m
    input_series:
      - series: ledgerhook_stripe_calls_total{job="ledgerhook",result="refused"}
        values: 0+3x90
      - series: ledgerhook_stripe_calls_total{job="ledgerhook",result="ok"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookStripeCallsFailing",severity="warning"}'
            value: 1

  - name: StripeCallsFailing stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_stripe_calls_total{job="ledgerhook",result="rate_limited"}
        values: 0+1x90
      - series: ledgerhook_stripe_calls_total{job="ledgerhook",result="ok"}
        values: 0+9x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: CacheBypassed fires
    interval: 1m
    input_series:
      - series: ledgerhook_cache_reads_total{job="ledgerhook",result="bypass"}
        values: 0+9x90
      - series: ledgerhook_cache_reads_total{job="ledgerhook",result="hit"}
        values: 0+1x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - labels: '{alertname="LedgerhookCacheBypassed",severity="warning"}'
            value: 1

  - name: CacheBypassed stays quiet
    interval: 1m
    input_series:
      - series: ledgerhook_cache_reads_total{job="ledgerhook",result="bypass"}
        values: 0x90
      - series: ledgerhook_cache_reads_total{job="ledgerhook",result="miss"}
        values: 0+9x90
    promql_expr_test:
      - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []
