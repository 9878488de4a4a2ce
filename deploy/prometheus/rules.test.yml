# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy pipeline raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="emotrace-api", instance="api"}', values: 1 1 0 1x20 }
      - { series: 'emotrace_stalled{stage="detect"}', values: 0x20 }
      - { series: 'emotrace_requests_total{route="/v1/events", status="429"}', values: 0 3x20 }
      - { series: 'emotrace_dead_letters_total{stage="detect"}', values: 4x20 }
      - { series: 'emotrace_restarts_total{stage="detect"}', values: 0 1x20 }
      - { series: 'emotrace_webhooks_total{result="failed"}', values: 0+1x20 }
      - { series: 'emotrace_webhooks_total{result="delivered"}', values: 0+9x20 }
      - { series: 'emotrace_sessions{state="stuck"}', values: 6x20 }
      - { series: 'emotrace_sessions{state="confident"}', values: 90x20 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 20m, exp_samples: [] }

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'up{job="emotrace-api", instance="api"}', values: 0x20 }
      - { series: 'emotrace_stalled{stage="detect"}', values: 1x20 }
      - { series: 'emotrace_requests_total{route="/v1/events", status="429"}', values: 0+5x20 }
      - { series: 'emotrace_dead_letters_total{stage="detect"}', values: 0x10 1x10 }
      - { series: 'emotrace_restarts_total{stage="detect"}', values: 0+1x20 }
      - { series: 'emotrace_webhooks_total{result="failed"}', values: 0+1x20 }
      - { series: 'emotrace_webhooks_total{result="delivered"}', values: 7x20 }
      - { series: 'emotrace_sessions{state="stuck"}', values: 40x20 }
      - { series: 'emotrace_sessions{state="confident"}', values: 60x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="EmotraceDown"}', value: 1 }
          - { labels: '{alertname="EmotraceStageStalled"}', value: 1 }
          - { labels: '{alertname="EmotraceRefusingRequests"}', value: 1 }
          - { labels: '{alertname="EmotraceDeadLetters"}', value: 1 }
          - { labels: '{alertname="EmotraceStageRestarting"}', value: 1 }
          - { labels: '{alertname="EmotraceWebhookFailing"}', value: 1 }
          - { labels: '{alertname="EmotraceFleetStuck"}', value: 1 }

  - name: a worker that vanishes is missed, and the last one for longer
    interval: 1m
    input_series:
      - { series: 'up{job="emotrace-worker", instance="one"}', values: 1x19 stale }
      - { series: 'up{job="emotrace-worker", instance="two"}', values: 1x59 stale }
    promql_expr_test:
      - { expr: &down 'count(ALERTS{alertname="EmotraceDown", alertstate="firing"})', eval_time: 19m, exp_samples: [] }
      - { expr: *down, eval_time: 23m, exp_samples: [{ value: 1 }] }
      - { expr: *down, eval_time: 50m, exp_samples: [] }
      - { expr: *down, eval_time: 3h, exp_samples: [{ value: 1 }] }

  - name: a worker that is replaced at another address is not missed
    interval: 1m
    input_series:
      - { series: 'up{job="emotrace-worker", instance="old"}', values: 1x19 stale }
      - { series: 'up{job="emotrace-worker", instance="new"}', values: _x16 1x30 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 40m, exp_samples: [] }
