package io.tidemark.bench;

import static io.tidemark.testing.Builds.COPIED;
import static io.tidemark.testing.Builds.FINISHED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Builds;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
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
    void drain() throws Exception {
        String expected = loadBuilds();
        Distance.setUp(box);
        new Race(
                        "Drain of " + events(expected),
                        () -> {
                            reset();
                            box.pg(QUEUE);
                        },
                        () -> assertDelivered(expected))
                .add("tidemark run", () -> box.succeed("run", "drain"))
                .run();
    }

    @Test
    void throughTheOutbox() throws Exception {
        String expected = loadBuilds();
        Connection pg = Distance.setUp(box).postgres(box);
        int clickHousePort = Distance.reach(box, Servers.CLICKHOUSE_PORT);
        new Race("Backfill through the outbox, " + events(expected), this::reset, () -> assertDelivered(expected))
                .add("tidemark run", () -> box.succeed("run", "queue", "drain", "--again"))
                .add("batches of 100 and 500, no pauses", () -> {
                    queueInSmallBatches(pg);
                    drainInSmallBatches(pg, clickHousePort);
                })
                .run();
    }

    /** What no way through the outbox can avoid: each event is inserted and updated, and each row is copied. */
    @Test
    void floor() throws Exception {
        String expected = loadBuilds();
        String middle = box.pg("SELECT (min(id) + max(id)) / 2 FROM p_ci_builds");
        Map<String, Connection> halves = Map.of(" < " + middle, box.connection(), " >= " + middle, box.connection());
        new Race(
                        "The outbox's own writes, " + events(expected),
                        this::reset,
                        () -> assertThat(box.pg("SELECT count(*) FILTER (WHERE processed) FROM " + OUTBOX))
                                .isEqualTo(box.pg("SELECT count(*) FROM p_ci_builds WHERE " + FINISHED)))
                .add(
                        "INSERT and UPDATE, in two halves",
                        () -> halves.entrySet().stream()
                                .map(half -> CompletableFuture.runAsync(
                                        () -> Sandbox.query(
                                                half.getValue(),
                                                "%s AND id %s; UPDATE %s SET processed = true WHERE build_id %2$s"
                                                        .formatted(QUEUE, half.getKey(), OUTBOX)),
                                        Thread.ofPlatform()::start))
                                .toList()
                                .forEach(CompletableFuture::join))
                .run();
        new Race("The same rows with no outbox", this::reset, () -> assertDelivered(expected))
                .add("tidemark run", () -> box.succeed("run", "direct", "--again"))
                .run();
    }

    /** For peak memory: {@code -Dnarrow=50000000}. Each table is sent once when it is new, and again when it has changed. */
    @Test
    void shapes() throws Exception {
        Distance.setUp(box);
        shape("narrow", Race.size("narrow", 5_000_000), "n::text", "");
        shape("unique_outbox", 1_000_000, "n::text", "UNIQUE");
        shape("megabytes", 600, "repeat(md5(n::text), 32768)", "");
    }

    private void shape(String name, long rows, String value, String unique) throws Exception {
        box.pg("""
                CREATE TABLE %1$s AS SELECT n::bigint AS id, 0 AS k, %2$s AS v FROM generate_series(1, %3$d) n;
                ALTER TABLE %1$s ADD PRIMARY KEY (id)""".formatted(name, value, rows));
        box.jobs("jobs: {%1$s: {kind: sync, from: %1$s}}".formatted(name));
        String content = "SELECT count(*), sum(id), sum(k), sum(length(v)) FROM " + name;
        Race.Action run = () -> box.succeed("run", name);
        Race.Action check = () -> assertThat(box.ch(content + " FINAL")).isEqualTo(box.pg(content));
        Race.Action queueAll = () -> {
            box.ch("DROP TABLE IF EXISTS " + name + " SYNC");
            box.pg("""
                    DROP TABLE IF EXISTS %1$s_outbox; CREATE TABLE %1$s_outbox AS SELECT id FROM %1$s;
                    CREATE %2$s INDEX ON %1$s_outbox (id)""".formatted(name, unique));
        };
        new Race("Sync of %s, %,d new rows".formatted(name, rows), queueAll, check)
                .add("tidemark run", run)
                .run();
        long changed = Math.min(rows, 500_000);
        Race.Action change = () -> box.pg(
                "WITH changed AS (UPDATE %1$s SET k = k + 1 WHERE id <= %2$d RETURNING id) INSERT INTO %1$s_outbox TABLE changed"
                        .formatted(name, changed));
        new Race("Sync of %s, %,d changed rows".formatted(name, changed), change, check)
                .add("tidemark run", run)
                .run();
    }

    /** Returns what the target should hold. */
    private String loadBuilds() throws Exception {
        Builds.load(box, Race.size("rows", 2_000_000));
        box.jobs("""
                jobs:
                  queue: {kind: backfill, from: p_ci_builds, via: drain, where: "%1$s"}
                  direct: {kind: backfill, from: p_ci_builds, to: ci_finished_builds, columns: {pipeline_id: commit_id}, where: "%1$s"}
                  drain:
                    kind: sync
                    from: p_ci_builds
                    to: ci_finished_builds
                    columns: {pipeline_id: commit_id}
                    outbox: {table: %2$s, key: build_id, processed: processed, columns: {project_id: project_id, build_finished_at: finished_at}}
                """.formatted(FINISHED, OUTBOX));
        box.succeed("status");
        return Builds.inSource(box, FINISHED);
    }

    private void reset() throws IOException {
        box.pg("TRUNCATE " + OUTBOX);
        Builds.emptyTarget(box);
    }

    private void assertDelivered(String expected) {
        assertThat(Builds.inTarget(box)).isEqualTo(expected);
        assertThat(box.pg("SELECT count(*) FROM " + OUTBOX + " WHERE NOT processed"))
                .isEqualTo("0");
    }

    private static String events(String digest) {
        return "%,d events".formatted(Long.parseLong(digest.substring(0, digest.indexOf('|'))));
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
    private void drainInSmallBatches(Connection pg, int clickHousePort) throws Exception {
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
                    insert(http, clickHousePort, rows);
                }
            }
            insert(http, clickHousePort, rows);
        }
        pages.forEach(page ->
                Sandbox.query(pg, "UPDATE %s SET processed = true WHERE build_id IN (%s)".formatted(OUTBOX, page)));
    }

    private void insert(HttpClient http, int port, StringBuilder rows) throws Exception {
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        try (OutputStream gzip = new GZIPOutputStream(body)) {
            gzip.write(rows.toString().replace('|', ',').getBytes(UTF_8));
        }
        rows.setLength(0);
        String sql = "INSERT INTO ci_finished_builds (id, pipeline_id, runner_id, " + COPIED + ") FORMAT CSV";
        URI uri = URI.create(Servers.clickHouse(port, box.name)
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
