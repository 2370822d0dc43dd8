# The demo's jobs, one of each kind. ./dev demo loads their tables and runs them.
jobs:
  builds-backfill:
    kind: backfill
    from: p_ci_builds
    where: &finished type = 'Ci::Build' AND status IN ('success', 'failed', 'canceled') AND finished_at IS NOT NULL
    since: {column: created_at, last: 180d}
    to: ci_finished_builds
    columns: {pipeline_id: commit_id}

  builds-sync:
    kind: sync
    schedule: every 1s
    from: p_ci_builds
    key: id
    where: *finished
    to: ci_finished_builds
    columns: {pipeline_id: commit_id}
    outbox:
      table: p_ci_finished_build_ch_sync_events
      key: build_id
      processed: processed
      columns: {project_id: project_id, build_finished_at: finished_at}

  contributions-rebuild:
    kind: rebuild
    view: contributions_mv

  usage-totals:
    kind: totals
    schedule: every 10s
    enabled: ${BILLING_LOCAL_PERSISTENCE:true}
    from: billable_usage_daily_namespace_aggregates
    to: billable_usage_daily_totals
    day: usage_date
    changed_at: updated_at
    source_keeps: forever
    group_by: [event_type, feature_qualified_name, operation_type]
    columns:
      unit_of_measure: min(unit_of_measure)
      schema_version: max(schema_version)
      quantity: sum(quantity)
      events_count: sum(events_count)

  events-copy:
    kind: copy
    from: demo.drill_events*
    order_by: [cd, _id]
    to: drill_events
    columns: {id: _id, event: e, country: up.cc}

  build-hooks:
    kind: webhook
    from: build_hook_payloads
    key: build_id
    snapshot: [build_status, build_started_at, build_finished_at, build_duration, build_queued_duration, build_failure_reason]
    iso: [build_started_at, build_finished_at]
    endpoints:
      - url: ${HOOK_URL:http://127.0.0.1:8081/hook}
        secret: ${HOOK_SECRET:whsec_ZGVtbyBzZWNyZXQsIG5vdCBmb3IgcmVhbCB1c2Uh}
