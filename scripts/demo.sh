#!/usr/bin/env bash
# ./dev demo [--serve]: loads the tables of examples/tidemark.yaml afresh, and shows each kind of job at work.
# With --serve it goes on writing to them, with the dashboard up, until interrupted.
# TIDEMARK names another program to show than the JVM build, such as target/tidemark.
set -euo pipefail

[[ $* =~ ^(--serve)?$ ]] || { echo "usage: ./dev demo [--serve]" >&2 && exit 2; }
# shellcheck disable=SC2206
program=(${TIDEMARK:-java -Xmx256m -XX:+UseSerialGC -jar target/quarkus-app/quarkus-run.jar})
export TIDEMARK_JOBS=examples/tidemark.yaml QUARKUS_HTTP_HOST=127.0.0.1 PGOPTIONS='-c client_min_messages=warning'
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT

heading() { printf '\n== %s\n' "$*"; }
web() { curl --noproxy '*' --silent --show-error --fail-with-body "$@"; }
pg() { psql --no-psqlrc --quiet --no-align --tuples-only -v ON_ERROR_STOP=1 "$TIDEMARK_POSTGRES_URL" "$@"; }
ch() { web "${TIDEMARK_CLICKHOUSE_URL%/demo}/?database=${database:-demo}&param_rows=300000" --data-binary "$1"; }
ch_file() { while IFS= read -r -d ';' statement || [[ $statement == *[[:alpha:]]* ]]; do ch "$statement"; done < <(grep -v '^--' "$1"); }

tidemark() {
  echo "\$ tidemark $*"
  "${program[@]}" "$@"
}

# agree WHAT SOURCE TARGET: the demo fails if they do not.
agree() {
  echo "$1: $2 in the source, $3 in the target"
  [ "$2" = "$3" ]
}

# wait_for WHAT COMMAND...
wait_for() {
  for _ in $(seq 600); do
    "${@:2}" 2>/dev/null && return
    sleep 0.2
  done
  echo "gave up waiting for $1" >&2
  exit 1
}

load() {
  heading "Loading 200,000 builds, 300,000 events, 219,000 rows of usage and 100,000 documents"
  pg -c 'DROP SCHEMA IF EXISTS tidemark, public CASCADE' -c 'CREATE SCHEMA public' -v rows=200000 -v namespaces=300 \
    -f workloads/builds.postgres.sql -f workloads/usage.postgres.sql -f examples/hooks.postgres.sql
  database=default ch 'DROP DATABASE IF EXISTS demo SYNC'
  database=default ch 'CREATE DATABASE demo ENGINE = Atomic'
  ch_file workloads/builds.clickhouse.sql
  ch_file workloads/events.clickhouse.sql
  coproc application { exec java -cp 'target/quarkus-app/lib/main/*:target/quarkus-app/lib/boot/*' examples/DemoApplication.java 2>/dev/null; }
  read -r port <&"${application[0]}"
  export HOOK_URL=http://127.0.0.1:$port/hook
}

show_backfill() {
  heading "Backfill: the finished builds of the last 180 days, from PostgreSQL into ClickHouse"
  tidemark run builds-backfill
  agree "builds" "$(pg -c "SELECT count(*) FROM p_ci_builds WHERE type = 'Ci::Build' AND status <> 'running'
      AND created_at >= (SELECT started FROM tidemark.run WHERE job = 'builds-backfill') - interval '180 days'")" \
    "$(ch 'SELECT count() FROM ci_finished_builds FINAL')"
}

show_rebuild() {
  local whole
  heading "Rebuild: a materialized view that has lost its rows above id 160"
  whole=$(ch 'SELECT count() FROM contributions FINAL')
  ch 'DELETE FROM contributions WHERE id > 160'
  echo "damaged: $(ch 'SELECT count() FROM contributions FINAL') of $whole contributions are left"
  tidemark run contributions-rebuild
  agree "contributions" "$whole" "$(ch 'SELECT count() FROM contributions FINAL')"
}

usage_agrees() {
  agree "quantity" "$(pg -c 'SELECT sum(quantity) FROM billable_usage_daily_namespace_aggregates')" \
    "$(pg -c 'SELECT sum(quantity) FROM billable_usage_daily_totals')"
}

show_totals() {
  heading "Totals: a year of usage, by day"
  tidemark run usage-totals
  usage_agrees
}

show_copy() {
  heading "Copy: two MongoDB collections into ClickHouse, with their indexes built first"
  tidemark run events-copy
  agree "documents" 100000 "$(ch 'SELECT count() FROM drill_events')"
}

# be_active BUILDS: so many builds finish, each with an outbox event and a hook.
be_active() {
  pg -v builds="$1" -f examples/activity.postgres.sql |
    web -H "Authorization: Bearer $TIDEMARK_TOKEN" --json @- -o /dev/null "$address/api/jobs/build-hooks/events"
}

all_delivered() {
  [ "$(web "$HOOK_URL")" -ge 1000 ] && [ "$(pg -c 'SELECT count(*) FROM p_ci_finished_build_ch_sync_events WHERE NOT processed')" = 0 ] &&
    usage_agrees >/dev/null
}

show_service() {
  heading "Serve: 1,000 more builds finish, for the sync and the webhooks, and late usage changes one day"
  export TIDEMARK_PORT=8080 TIDEMARK_TOKEN
  while (: <>"/dev/tcp/127.0.0.1/$TIDEMARK_PORT") 2>/dev/null; do ((++TIDEMARK_PORT)); done
  TIDEMARK_TOKEN=$(od -An -N12 -tx1 /dev/urandom | tr -d ' ')
  address=http://127.0.0.1:$TIDEMARK_PORT
  echo "\$ tidemark serve"
  "${program[@]}" serve &
  wait_for "serve to be ready" web -o /dev/null "$address/q/health/ready"
  be_active 1000
  wait_for "the sync, the hooks and the totals" all_delivered
  agree "new builds" 1000 "$(ch "SELECT count() FROM ci_finished_builds FINAL WHERE ref = 'main'")"
  agree "hooks" 1000 "$(web "$HOOK_URL")"
  usage_agrees
  echo
  tidemark status
}

load
show_backfill
show_rebuild
show_totals
show_copy
show_service

if [ $# = 0 ]; then
  heading "To go on by hand"
  echo "eval \"\$(./dev env)\"; export TIDEMARK_JOBS=$TIDEMARK_JOBS"
  echo "java -jar target/quarkus-app/quarkus-run.jar verify builds-backfill"
  echo "./dev demo --serve shows the dashboard, and ./dev down stops the servers."
  exit
fi
heading "The dashboard is at $address/ and its token is $TIDEMARK_TOKEN. Ctrl-C stops it."
while sleep 1; do be_active $((50 + RANDOM % 200)); done
