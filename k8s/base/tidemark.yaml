# Replace these jobs with yours. `schedule` is for `serve`; each CronJob has its own.
jobs:
  orders-backfill:
    kind: backfill
    from: orders

  orders-sync:
    kind: sync
    schedule: every 10s
    from: orders
    changed_at: updated_at
    deletes: ignore

  orders-totals:
    kind: totals
    schedule: 0 * * * *
    from: orders
    to: orders_daily
    day: created_at
    changed_at: updated_at
    source_keeps: forever
    group_by: [country]
    columns:
      amount: sum(amount)
