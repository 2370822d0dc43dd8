-- A moment in the demo application's life: builds finish and usage is billed. Prints the builds' hook events.
--   psql -v builds=100 -f activity.postgres.sql
UPDATE billable_usage_daily_namespace_aggregates
SET quantity = quantity + 1, events_count = events_count + 1, updated_at = now()
WHERE usage_date = current_date - 3 AND root_namespace_id = 1;

WITH finished AS (
    INSERT INTO p_ci_builds (id, partition_id, project_id, commit_id, type, status, name, stage, ref, allow_failure,
                             created_at, queued_at, started_at, finished_at)
    SELECT (SELECT max(id) FROM p_ci_builds) + n, 101, n, n, 'Ci::Build', 'success', 'rspec', 'test', 'main', false,
           now() - interval '70 s', now() - interval '65 s', now() - interval '60 s', now()
    FROM generate_series(1, :builds) n
    RETURNING *
), outbox AS (
    INSERT INTO p_ci_finished_build_ch_sync_events (build_id, project_id, build_finished_at)
    SELECT id, project_id, finished_at FROM finished
)
SELECT json_agg(json_build_object(
    'build_id', id, 'build_status', status, 'build_started_at', started_at, 'build_finished_at', finished_at,
    'build_duration', 60, 'build_queued_duration', 5, 'build_failure_reason', null))
FROM finished;
