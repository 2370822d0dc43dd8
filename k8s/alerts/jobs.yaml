# Every replica reports the same figures, from the ledger: hence max, never sum.
groups:
  - name: tidemark-jobs
    rules:
      - alert: TidemarkBlind
        expr: absent(tidemark_ledger_up == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No Tidemark replica answers with the ledger's figures
          description: Either serve or its ledger is down, so every other alert is silent. /q/health/ready says which.
      - alert: TidemarkJobFailed
        # A failed job runs again at each slot, so "for" would start over before it fired.
        expr: max by (job_name) (avg_over_time(tidemark_state{state="failed"}[10m])) > 0.5 and max by (job_name) (tidemark_enabled) == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }} has failed"
          description: "The cause is in: tidemark status {{ $labels.job_name }}"
      - alert: TidemarkJobOverdue
        expr: max by (job_name) (tidemark_overdue_seconds) > 3 * 3600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} has not succeeded in the {{ $value | humanizeDuration }} since a run was due"
          description: Its runs fail, leave rejects open, take that long, or are not being started.
      - alert: TidemarkRunAbandoned
        expr: max by (job_name) (tidemark_abandoned) == 1 and max by (job_name) (tidemark_enabled) == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "No process has worked on the unfinished run of {{ $labels.job_name }} for an hour"
          description: Its command died or ran out of time, and no other followed. Run it again to go on from there.
      - alert: TidemarkJobHeld
        expr: max by (job_name) (avg_over_time(tidemark_held[30m])) > 0.9
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} has been waiting for a store for half an hour"
          description: "The reason, with its figure, is in: tidemark status {{ $labels.job_name }}"
      - alert: TidemarkLagging
        expr: max by (job_name) (tidemark_lag_seconds{kind="sync"}) > 900
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} is {{ $value | humanizeDuration }} behind its source"
          description: It is paused or held, or changes come faster than it delivers them.
      - alert: TidemarkRejectsOpen
        expr: max by (job_name) (tidemark_rejects) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} has {{ $value }} rejects open"
          description: "List, retry or waive them with: tidemark rejects {{ $labels.job_name }}"
      - alert: TidemarkDrift
        expr: max by (job_name) (tidemark_drift) > 0
        labels:
          severity: warning
        annotations:
          summary: "The target of {{ $labels.job_name }} differs from its source in {{ $value }} places"
          description: "Rewrite them with: tidemark verify {{ $labels.job_name }} --repair"
      - alert: TidemarkLosingLocks
        expr: max by (job_name) (increase(tidemark_lock_losses_total[1h])) > 10
        labels:
          severity: warning
        annotations:
          summary: "The units of {{ $labels.job_name }} keep losing their owners"
          description: Pods are being killed or starved of CPU, or Redis is dropping keys. Nothing is lost, but work is repeated.
