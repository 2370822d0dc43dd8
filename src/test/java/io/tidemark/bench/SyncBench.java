package io.tidemark.bench;

import static io.tidemark.testing.Builds.COPIED;
import static io.tidemark.testing.Builds.FINISHED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Builds;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The finished builds of workloads/builds, into ClickHouse through their outbox. */
class SyncBench {
    private static final String OUTBOX = "p_ci_finished_build_ch_sync_events";
    private static final String QUEUE = "INSERT INTO " + OUTBOX
            + " (build_id, project_id, build_finished_at) SELECT id, project_id, finished_at FROM p_ci_builds WHERE "
            + FINISHED;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void sync() throws Exception {
        long rows = Race.size("rows", 2_000_000);
        Builds.load(box, rows);
        String expected = Builds.inSource(box, FINISHED);
        box.jobs("""
                jobs:
                  queue: {kind: backfill, from: p_ci_builds, via: drain, where: "%s"}
                  drain:
                    kind: sync
                    from: p_ci_builds
                    to: ci_finished_builds
                    columns: {pipeline_id: commit_id}
                    outbox: {table: %s, key: build_id, processed: processed, columns: {project_id: project_id, build_finished_at: finished_at}}
                """.formatted(FINISHED, OUTBOX));
        Race.Action reset = () -> {
            box.pg("TRUNCATE " + OUTBOX);
            Builds.emptyTarget(box);
        };
        Race.Action check = () -> {
            assertThat(Builds.inTarget(box)).isEqualTo(expected);
            assertThat(box.pg("SELECT count(*) FROM " + OUTBOX + " WHERE NOT processed"))
                    .isEqualTo("0");
        };
        String events = "%,d events".formatted(Long.parseLong(expected.substring(0, expected.indexOf('|'))));
        box.succeed("status");

        Race.Action fill = () -> {
            reset.run();
            box.pg(QUEUE);
        };
        new Race("Drain of " + events, fill, check)
                .add("tidemark run", () -> box.succeed("run", "drain"))
                .run();
        new Race("Backfill through the outbox, " + events, reset, check)
                .add("tidemark run", () -> box.succeed("run", "queue", "drain", "--again"))
                .add("batches of 100 and 500, no pauses", () -> {
                    queueInSmallBatches(box.connection());
                    drainInSmallBatches(box.connection());
                })
                .run();
        new Race("The outbox's own writes, on one core", reset, () -> {})
                .add("one INSERT and one UPDATE", () -> box.pg(QUEUE + "; UPDATE " + OUTBOX + " SET processed = true"))
                .run();
    }

    /** A batched migration: batches of 1,000 ids, and sub-batches of 100 that are read and then upserted. */
    private static void queueInSmallBatches(Connection pg) {
        String boundary = "SELECT id FROM p_ci_builds WHERE id >= %s AND id < %s ORDER BY id LIMIT 1 OFFSET %d";
        String last = Sandbox.query(pg, "SELECT max(id) + 1 FROM p_ci_builds");
        for (String from = "0"; !from.equals(last); ) {
            String batchEnd = orElse(Sandbox.query(pg, boundary.formatted(from, last, 1_000)), last);
            while (!from.equals(batchEnd)) {
                String to = orElse(Sandbox.query(pg, boundary.formatted(from, batchEnd, 100)), batchEnd);
                String values = Sandbox.query(
                                pg,
                                "SELECT id, project_id, finished_at FROM p_ci_builds WHERE id >= %s AND id < %s AND %s"
                                        .formatted(from, to, FINISHED))
                        .lines()
                        .map(row -> "('" + row.replace("|", "', '") + "', false)")
                        .collect(Collectors.joining(", "));
                if (!values.isEmpty()) {
                    Sandbox.query(pg, """
                            INSERT INTO %s (build_id, project_id, build_finished_at, processed) VALUES %s
                            ON CONFLICT (build_id, partition) DO UPDATE
                            SET project_id = EXCLUDED.project_id, build_finished_at = EXCLUDED.build_finished_at, processed = EXCLUDED.processed
                            RETURNING build_id, partition
                            """.formatted(OUTBOX, values));
                }
                from = to;
            }
        }
    }

    /** A sync worker: pages of 500 events, inserts of 5,000 rows as gzipped text, and the marks at the end. */
    private void drainInSmallBatches(Connection pg) throws Exception {
        Sandbox.query(pg, "ANALYZE " + OUTBOX);
        List<String> pages = new ArrayList<>();
        StringBuilder rows = new StringBuilder();
        try (HttpClient http =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
            for (String after = "0"; ; ) {
                String page = Sandbox.query(
                                pg,
                                "SELECT build_id FROM %s WHERE NOT processed AND build_id > %s ORDER BY build_id LIMIT 500"
                                        .formatted(OUTBOX, after))
                        .replace('\n', ',');
                if (page.isEmpty()) {
                    break;
                }
                pages.add(page);
                after = page.substring(page.lastIndexOf(',') + 1);
                rows.append(Sandbox.query(
                                pg,
                                "SELECT id, commit_id, runner_id, %s FROM p_ci_builds WHERE id IN (%s)"
                                        .formatted(COPIED, page)))
                        .append('\n');
                if (pages.size() % 10 == 0) {
                    insert(http, rows);
                }
            }
            insert(http, rows);
        }
        pages.forEach(page ->
                Sandbox.query(pg, "UPDATE %s SET processed = true WHERE build_id IN (%s)".formatted(OUTBOX, page)));
    }

    private void insert(HttpClient http, StringBuilder rows) throws Exception {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        try (OutputStream gzip = new GZIPOutputStream(body)) {
            gzip.write(rows.toString().replace('|', ',').getBytes(UTF_8));
        }
        rows.setLength(0);
        String sql = "INSERT INTO ci_finished_builds (id, pipeline_id, runner_id, " + COPIED + ") FORMAT CSV";
        URI uri = URI.create(Servers.clickHouse(Servers.CLICKHOUSE_PORT, box.name)
                + "&date_time_input_format=best_effort&async_insert=0&query=" + URLEncoder.encode(sql, UTF_8));
        HttpResponse<String> reply = http.send(
                HttpRequest.newBuilder(uri)
                        .header("Content-Encoding", "gzip")
                        .POST(HttpRequest.BodyPublishers.ofByteArray(body.toByteArray()))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    }

    private static String orElse(String value, String otherwise) {
        return value.isEmpty() ? otherwise : value;
    }
}
