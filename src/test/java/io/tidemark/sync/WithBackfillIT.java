package io.tidemark.sync;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Builds;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.io.IOException;
import java.sql.Connection;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("many-starts")
class WithBackfillIT {
    static final String BUILD_JOBS = """
            jobs:
              builds-backfill:
                kind: backfill
                from: p_ci_builds
                where: type = 'Ci::Build' AND status IN ('success', 'failed', 'canceled') AND finished_at IS NOT NULL
                since: {column: created_at, last: 180d}
                to: ci_finished_builds
                columns: {pipeline_id: commit_id}
                via: builds-sync
              builds-sync:
                kind: sync
                schedule: every 10s
                from: p_ci_builds
                key: id
                to: ci_finished_builds
                columns: {pipeline_id: commit_id}
                outbox:
                  table: p_ci_finished_build_ch_sync_events
                  key: build_id
                  processed: processed
                  columns: {project_id: project_id, build_finished_at: finished_at}
            """;
    private static final String COUNTED = """
            CREATE TABLE counts (state String, n UInt64) ENGINE = SummingMergeTree ORDER BY state;
            CREATE MATERIALIZED VIEW counts_mv TO counts AS SELECT state, count() AS n FROM items GROUP BY state
            """;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Tables tables = new Tables(box);

    @Test
    void finishedBuildsOfTheLast180DaysGoThroughTheOutbox() throws IOException {
        Builds.loadSix(box);
        box.pg("INSERT INTO p_ci_finished_build_ch_sync_events VALUES (2, 1, 0, now(), true)");
        box.jobs(BUILD_JOBS);
        String events =
                "SELECT build_id, e.project_id, build_finished_at = finished_at, processed FROM p_ci_finished_build_ch_sync_events e JOIN p_ci_builds ON id = build_id ORDER BY 1";
        assertThat(box.succeed("plan").out()).contains("ON CONFLICT (\"build_id\", \"partition\") DO UPDATE");

        box.succeed("run", "builds-backfill");
        assertThat(box.pg(events)).isEqualTo("1|7|t|f\n2|7|t|f\n4|7|t|f");
        assertThat(box.ch("SELECT count() FROM ci_finished_builds")).isEqualTo("0");
        assertThat(tables.flags()).isEqualTo("builds-backfill|ci_finished_builds");

        box.succeed("run", "builds-sync");
        assertThat(box.pg(events)).isEqualTo("1|7|t|t\n2|7|t|t\n4|7|t|t");
        assertThat(box.ch("SELECT id, pipeline_id, status FROM ci_finished_builds ORDER BY id"))
                .isEqualTo("1|71|success\n2|72|failed\n4|74|canceled");
        assertThat(tables.flags()).isEmpty();
        box.succeed("verify", "builds-backfill");

        box.succeed("run", "builds-backfill", "--again");
        assertThat(tables.flags()).isNotEmpty();
        box.succeed("cancel", "builds-backfill");
        assertThat(tables.flags()).isEmpty();
    }

    @Test
    void aFreshEventOvertakesABackfillWhoseFlagStaysUp() {
        tables.source("items", 40_000);
        box.pg("CREATE TABLE items_outbox (id bigint PRIMARY KEY)");
        box.jobs("""
                jobs:
                  fill: {kind: backfill, from: items, via: items}
                  items: {kind: sync, from: items, max_rate: 100}
                """);
        box.succeed("run", "fill");
        box.pg("UPDATE items SET note = 'fresh' WHERE id = 20000; UPDATE items_outbox SET id = id WHERE id = 20000");
        Program draining = box.start("run", "items");
        eventually(
                "the old event that was queued again arrives",
                () -> box.ch("SELECT count() FROM items WHERE note = 'fresh'").equals("1"));
        box.pg("INSERT INTO items (id, note) VALUES (50000, 'fresh'); INSERT INTO items_outbox VALUES (50000)");
        eventually(
                "the new event arrives",
                () -> box.ch("SELECT count() FROM items WHERE note = 'fresh'").equals("2"));
        draining.signal("TERM").await();
        assertThat(box.ch("SELECT count() < 20000 FROM items")).isEqualTo("1");
        assertThat(tables.flags()).isEqualTo("fill|items");

        box.jobs("jobs: {items: {kind: sync, from: items}}");
        box.succeed("run", "items");
        tables.assertEqual("items");
        assertThat(tables.flags()).isEmpty();
    }

    @Test
    void aSlowChunkOfABackfillBringsNoDeletedOrMovedRowBack() throws Exception {
        for (String name : new String[] {"items", "plain"}) {
            tables.source(name, 10);
            tables.outbox(name);
            box.pg("TRUNCATE " + name + "_outbox");
        }
        box.ch("CREATE TABLE items " + Tables.MARKED + " ORDER BY (state, id)");
        box.ch("CREATE TABLE plain (" + Tables.COLUMNS + ") ENGINE = MergeTree ORDER BY id");
        box.jobs("""
                jobs:
                  fill-items: {kind: backfill, from: items, chunk_time: 10s, columns: {note: gate(note)}}
                  fill-plain: {kind: backfill, from: plain, chunk_time: 10s, columns: {note: gate(note)}}
                  items: {kind: sync, from: items, schedule: every 1s}
                  plain: {kind: sync, from: plain, schedule: every 1s}
                """);
        Connection gate = tables.closeGate();
        box.serve();
        box.start("run", "fill-items");
        box.start("run", "fill-plain");
        tables.awaitAtGate(2);
        for (String name : new String[] {"items", "plain"}) {
            box.pg(
                    "DELETE FROM %1$s WHERE id = 1; UPDATE %1$s SET state = 'closed' WHERE id = 2; INSERT INTO %1$s (id) VALUES (0)"
                            .formatted(name));
        }
        eventually(
                "both syncs wait",
                () -> box.pg("SELECT activity FROM tidemark.run WHERE job = 'items'")
                                .contains("waiting for a chunk of fill-items")
                        && box.pg("SELECT hold FROM tidemark.unit WHERE job = 'plain'")
                                .contains("waiting for fill-plain"));
        gate.close();

        eventually(
                "all is delivered",
                () -> tables.flags().isEmpty()
                        && box.pg("TABLE items_outbox UNION ALL TABLE plain_outbox")
                                .isEmpty());
        tables.assertEqual("items");
        tables.assertEqual("plain");
    }

    @Test
    void aRetryThatASyncOvertakesBringsNoDeletedOrMovedRowBack() throws Exception {
        tables.source("items", 3);
        box.pg("UPDATE items SET day = '1850-01-01'; CREATE TABLE items_outbox (id bigint)");
        box.ch("CREATE TABLE items " + Tables.MARKED + " ORDER BY (state, id)");
        box.jobs("""
                jobs:
                  fill: {kind: backfill, from: items, columns: {note: gate(note)}}
                  items: {kind: sync, from: items}
                """);
        tables.closeGate().close();
        box.run("run", "fill").exited(1);
        box.pg("UPDATE items SET day = '2024-01-01'");

        Connection gate = tables.closeGate();
        Program retry = box.start("rejects", "fill", "--retry");
        tables.awaitAtGate(1);
        box.pg("DELETE FROM items WHERE id = 1; UPDATE items SET state = 'closed' WHERE id = 2");
        box.pg("INSERT INTO items_outbox VALUES (1), (2)");
        box.succeed("run", "items");
        gate.close();

        retry.exited(0);
        tables.assertEqual("items");
    }

    @Test
    void summingViewsAreNeverInflatedUnaskedAndAreRebuiltAtMostHourly() {
        tables.source("items", 10);
        box.pg("UPDATE items SET day = '2024-03-05' WHERE id = 2; UPDATE items SET day = '2023-07-01' WHERE id > 8");
        tables.outbox("items");
        box.ch("CREATE TABLE items " + Tables.MARKED + " PARTITION BY toYear(day) ORDER BY (state, id);\n" + COUNTED);
        byDay("yearly", "day", "toYear(at)");
        byDay("monthly", "toStartOfMonth(day)", "at");
        byDay("shifted", "day + 365", "toYear(at)");
        box.jobs("jobs: {items: {kind: sync, from: items}, late: {kind: sync, from: items, changed_at: updated_at}}");
        assertThat(box.run("run", "items", "late").exited(2).err()).contains("counts_mv", "rebuild_views");
        assertThat(box.state("items") + " " + box.state("late")).isEqualTo("done new");

        box.pg("UPDATE items SET state = 'closed' WHERE id = 1; DELETE FROM items WHERE id = 2");
        assertThat(box.run("run", "items").exited(2).err()).contains("counts_mv", "rebuild_views");
        assertThat(counts()).isEqualTo("open|10");

        // A rebuild of 2023 would take these out. Row 1 moves to a year that needs none, and row 2 empties its month.
        for (String table : new String[] {"yearly", "monthly", "shifted"}) {
            box.ch("INSERT INTO %1$s SELECT min(at), 100 FROM %1$s".formatted(table));
        }
        box.pg("UPDATE items SET day = '2025-02-01' WHERE id = 1");
        box.jobs("jobs: {items: {kind: sync, from: items, rebuild_views: true}}");
        box.succeed("run", "items");
        assertThat(counts()).isEqualTo("closed|1\nopen|8");
        assertThat(days("yearly")).isEqualTo("2023-07-01|102\n2024-01-01|6\n2025-02-01|1");
        assertThat(days("monthly")).isEqualTo("2023-07-01|102\n2024-01-01|6\n2025-02-01|1");
        assertThat(days("shifted")).isEqualTo("2024-06-30|2\n2024-12-31|6\n2026-02-01|1");

        box.ch("DROP VIEW yearly_mv;\nDROP VIEW monthly_mv;\nDROP VIEW shifted_mv");
        box.pg("UPDATE items SET note = 'second' WHERE id = 3");
        box.succeed("run", "items");
        assertThat(counts()).isEqualTo("closed|1\nopen|9");
        box.pg("UPDATE tidemark.note SET value = '\"2001-01-01T00:00:00Z\"' WHERE name = 'views_rebuilt'");
        box.succeed("run", "items");
        assertThat(counts()).isEqualTo("closed|1\nopen|8");
    }

    @Test
    void aBackfillsViewsAreRebuiltBeforeTheSyncLowersItsFlag() {
        tables.source("items", 10);
        box.pg("CREATE TABLE items_outbox (id bigint PRIMARY KEY)");
        box.ch("CREATE TABLE items " + Tables.MARKED + " ORDER BY id;\n" + COUNTED);
        box.ch("INSERT INTO items (id, state, day) SELECT number + 1, 'open', '2024-01-01' FROM numbers(10)");
        box.jobs("""
                jobs:
                  fill: {kind: backfill, from: items, via: items, rebuild_views: true}
                  items: {kind: sync, from: items, schedule: every 1s}
                """);
        box.succeed("run", "fill", "items");
        assertThat(tables.flags()).isEmpty();
        assertThat(counts()).isEqualTo("open|10");

        box.pg("UPDATE items SET note = 'second'");
        box.serve();
        box.succeed("run", "fill", "--again");
        eventually("the flag is down", () -> tables.flags().isEmpty());
        assertThat(counts()).isEqualTo("open|10");
        tables.assertEqual("items");
    }

    private void byDay(String table, String day, String partitionKey) {
        box.ch("""
                CREATE TABLE %1$s (at Date, n UInt64) ENGINE = SummingMergeTree PARTITION BY %3$s ORDER BY at;
                CREATE MATERIALIZED VIEW %1$s_mv TO %1$s AS SELECT %2$s AS at, count() AS n FROM items GROUP BY at
                """.formatted(table, day, partitionKey));
    }

    private String days(String table) {
        return box.ch("SELECT at, sum(n) FROM " + table + " GROUP BY at ORDER BY at");
    }

    private String counts() {
        return box.ch("SELECT state, sum(n) FROM counts GROUP BY state ORDER BY state");
    }
}
