groups:
  - name: emotrace
    rules:
      # A stopped container leaves service discovery, and its `up` ends without ever being 0.
      # So this also fires for up to 15 minutes after scaling in, and for a day after the last process.
      - alert: EmotraceDown
        expr: >
          up{job=~"emotrace.*"} == 0
          or count by (job) (up{job=~"emotrace.*"})
            < quantile_over_time(0.5, count by (job) (up{job=~"emotrace.*"})[30m:1m])
          or (count by (job) (last_over_time(up{job=~"emotrace.*"}[1d])) unless count by (job) (up))
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ or $labels.instance $labels.job }} does not answer, or has fewer processes than of late."
      - alert: EmotraceStageStalled
        expr: max by (stage) (emotrace_stalled) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.stage }} has lag and makes no progress. Run emotrace doctor."
      - alert: EmotraceRefusingRequests
        expr: sum by (status) (rate(emotrace_requests_total{status=~"429|5..", route=~"/v1/.*"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The API keeps answering {{ $labels.status }}."
      - alert: EmotraceDeadLetters
        expr: sum by (stage) (increase(emotrace_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.stage }} set items aside. See emotrace dead-letters."
      - alert: EmotraceStageRestarting
        expr: sum by (stage) (increase(emotrace_restarts_total[15m])) > 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.stage }} keeps restarting. See the worker's log."
      - alert: EmotraceWebhookFailing
        expr: >
          sum(rate(emotrace_webhooks_total{result="failed"}[10m])) > 0
          unless sum(rate(emotrace_webhooks_total{result="delivered"}[10m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Alerts are not reaching the webhook.
      - alert: EmotraceFleetStuck
        expr: >
          max(emotrace_sessions{state="stuck"}) >= 5
          and max(emotrace_sessions{state="stuck"}) / sum(max by (state) (emotrace_sessions)) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over a quarter of the open sessions are stuck.
