package io.tidemark.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.RedisServer;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class MetricsIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private Program serve;

    @Test
    void showsWhatOtherProcessesDidUnderTheNamesThatTheAlertsUse() throws Exception {
        Shop.table(box, "orders", 500);
        Shop.table(box, "slow", 20_000);
        Shop.tableWithRejects(box, "odd");
        box.pg("""
                CREATE TABLE sales (id int PRIMARY KEY, day date NOT NULL, at timestamptz NOT NULL);
                CREATE INDEX ON sales (at); INSERT INTO sales VALUES (1, '2026-03-01', now())
                """);
        box.set("PORT", String.valueOf(Servers.freePort()));
        box.set(
                "TIDEMARK_REDIS_URL",
                box.closing(new RedisServer("--appendonly yes")).url());
        box.set("TIDEMARK_TOKEN", Shop.TOKEN).jobs("""
                jobs:
                  orders: {kind: backfill, from: orders}
                  odd: {kind: backfill, from: odd}
                  slow: {kind: backfill, from: slow, max_rate: 10}
                  daily: {kind: totals, schedule: 0 0 29 2 *, from: sales, to: daily, day: day, changed_at: at, source_keeps: forever, columns: {n: count(*)}}
                  current: {kind: sync, from: sales, key: id, changed_at: at}
                  hooks: {kind: webhook, from: orders, key: id, endpoints: {url: "http://127.0.0.1:${PORT}", secret: "a secret"}, retries: [1h]}
                """);
        box.run("run", "orders", "odd", "daily", "current").exited(1);
        Program cronJob = box.start("run", "slow");
        box.pg("UPDATE orders SET cents = 0 WHERE id < 4");
        box.pg("UPDATE tidemark.job SET last_success = '2020-01-01' WHERE name = 'daily'");
        serve = box.serve();
        Shop.api(serve).post("/api/jobs/orders/verify").then().statusCode(200);

        awaitSamples(
                "tidemark_rows_total{job_name=\"orders\",kind=\"backfill\"} 500.0",
                "tidemark_state{job_name=\"orders\",kind=\"backfill\",state=\"done\"} 1.0",
                "tidemark_drift{job_name=\"orders\",kind=\"backfill\"} 3.0",
                "tidemark_rejects{job_name=\"odd\",kind=\"backfill\"} 2.0",
                "tidemark_last_success_timestamp_seconds{job_name=\"daily\",kind=\"totals\"} 1.5778368E9",
                "tidemark_state{job_name=\"slow\",kind=\"backfill\",state=\"running\"} 1.0",
                "tidemark_held{job_name=\"slow\",kind=\"backfill\"} 0.0",
                "tidemark_abandoned{job_name=\"slow\",kind=\"backfill\"} 0.0",
                "tidemark_lag_seconds{job_name=\"current\"",
                "tidemark_backlog_events{job_name=\"hooks\"");
        Pattern yearsOverdue = Pattern.compile("tidemark_overdue_seconds\\{job_name=\"daily\".*} [\\d.]+E8");
        Program.eventually(
                "daily is overdue", () -> yearsOverdue.matcher(scrape()).find());

        Set<String> published = new TreeSet<>();
        Program.eventually("a scrape in which the stores have answered", () -> {
            published.addAll(namesIn(scrape()));
            return published.containsAll(
                    List.of("tidemark_time_left_seconds", "tidemark_backlog_rows", "tidemark_backlog_events"));
        });
        assertThat(published).containsAll(namesIn(read("k8s/alerts/jobs.yaml")));
        assertThat(published).containsAll(namesIn(read("k8s/grafana/tidemark.json")));
        assertThat(published).containsAll(namesIn(read("docs/monitoring.md")));

        cronJob.kill();
        box.pg("""
                UPDATE tidemark.run SET resumed = resumed - interval '1 h' WHERE job = 'slow';
                UPDATE tidemark.unit SET held_until = NULL WHERE job = 'slow';
                DELETE FROM tidemark.throughput WHERE job = 'slow'
                """);
        awaitSamples("tidemark_abandoned{job_name=\"slow\",kind=\"backfill\"} 1.0");
        Program.eventually(
                "the dashboard says so",
                () -> Shop.api(serve).get("/").asString().contains("no process is working on its run"));

        aLockedTableHidesNoHookBacklog();
        theLedgerPrunesItsHistory();
    }

    private void aLockedTableHidesNoHookBacklog() throws SQLException {
        Connection migration = box.connection();
        Sandbox.query(migration, "BEGIN; LOCK TABLE sales");
        Shop.api(serve)
                .body("[{\"id\": 1}]")
                .post("/api/jobs/hooks/events")
                .then()
                .statusCode(202);
        awaitSamples("tidemark_backlog_events{job_name=\"hooks\",kind=\"webhook\"} 1.0");
        Sandbox.query(migration, "ROLLBACK");
    }

    private void theLedgerPrunesItsHistory() {
        box.pg("""
                INSERT INTO tidemark.run (job, state, identity, options, served, cancelling, writes, locks, rows, expected, started, resumed, finished)
                SELECT job, state, identity, options, served, cancelling, writes, locks, rows, expected, started, resumed, finished
                FROM tidemark.run, generate_series(1, 1200) WHERE job IN ('orders', 'odd');
                INSERT INTO tidemark.throughput SELECT 'orders', now() - days * interval '1 d', days FROM unnest('{6, 8}'::int[]) days;
                INSERT INTO tidemark.reject (job, key, column_name, cause, payload, waived)
                SELECT 'orders', days, '', '', '', now() - days * interval '1 d' FROM unnest('{89, 91}'::int[]) days;
                UPDATE tidemark.job SET pruned = now() - interval '2 h'
                """);
        Shop.api(serve)
                .body("{\"again\": true}")
                .post("/api/jobs/orders/run")
                .then()
                .statusCode(202);
        Shop.await(box, "orders", "done");

        assertThat(box.pg("SELECT job, count(*) FROM tidemark.run WHERE job LIKE 'o%' GROUP BY 1 ORDER BY 1"))
                .isEqualTo("odd|1201\norders|1000");
        assertThat(box.pg("SELECT rows FROM tidemark.throughput WHERE period < now() - interval '1 d'"))
                .isEqualTo("6");
        assertThat(box.pg("SELECT key FROM tidemark.reject WHERE job = 'orders'"))
                .isEqualTo("89");
    }

    private void awaitSamples(String... samples) {
        for (String sample : samples) {
            Program.eventually(sample, () -> scrape().contains(sample));
        }
    }

    private String scrape() {
        return serve.http().get("/q/metrics").asString();
    }

    private static String read(String file) throws IOException {
        return Files.readString(Path.of(file));
    }

    /** Of a scrape, only those that have a sample. */
    private static Set<String> namesIn(String text) {
        List<String> names = Pattern.compile("(?<!# (HELP|TYPE) )\\btidemark_[a-z_]+")
                .matcher(text)
                .results()
                .map(MatchResult::group)
                .toList();
        assertThat(names).isNotEmpty();
        return new TreeSet<>(names);
    }
}
