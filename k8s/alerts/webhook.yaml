# The figures are read from Redis at each scrape, so they rise even when no process is delivering.
groups:
  - name: tidemark-webhooks
    rules:
      - alert: TidemarkWebhookBacklogged
        expr: max by (job_name) (tidemark_backlog_events) > 100000
        for: 1h
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} has had over 100,000 events waiting for an hour"
          description: Compare tidemark_arrival_events_per_second with tidemark_drain_events_per_second, and see tidemark status.
      - alert: TidemarkWebhookBacklogNearCap
        expr: max by (job_name) (tidemark_backlog_bytes / tidemark_backlog_limit_bytes) > 0.7
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} has filled {{ $value | humanizePercentage }} of max_bytes"
          description: From 75% the events of endpoints that are behind become rejects, and at 100% intake answers 429.
      - alert: TidemarkWebhookEventsAging
        expr: max by (job_name) (tidemark_backlog_oldest_seconds) > 6 * 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "An event of {{ $labels.job_name }} has waited {{ $value | humanizeDuration }}"
          description: Delivery is paused or stuck, or an endpoint keeps failing; tidemark status says which.
