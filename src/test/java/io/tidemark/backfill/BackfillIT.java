package io.tidemark.backfill;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Builds;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class BackfillIT {
    private static final String FLAGS = "SELECT job, target FROM tidemark.backfills_in_progress";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void threeOfSixBuildsArrive() throws IOException {
        Builds.loadSix(box);
        box.jobs("""
                jobs:
                  builds:
                    kind: backfill
                    from: p_ci_builds
                    where: type = 'Ci::Build' AND status IN ('success', 'failed', 'canceled') AND finished_at IS NOT NULL
                    since: {column: created_at, last: 180d}
                    to: ci_finished_builds
                    columns: {pipeline_id: commit_id}
                """);

        assertThat(box.succeed("plan").out())
                .contains("COPY (SELECT", "INSERT INTO", "Column started_at could reject a row: NULL")
                .doesNotContain("Column name could");
        assertThat(box.ch("SELECT count() FROM ci_finished_builds")).isEqualTo("0");
        box.succeed("run", "builds", "builds");

        assertThat(box.ch("SELECT id, pipeline_id, runner_id, status, duration FROM ci_finished_builds ORDER BY id"))
                .isEqualTo("1|71|0|success|2000\n2|72|2|failed|2000\n4|74|4|canceled|2000");
        assertThat(box.state("builds")).isEqualTo("done");
        assertThat(box.rows("builds")).isEqualTo(3);
        assertThat(box.pg(FLAGS)).isEmpty();
    }

    @Test
    void copiesTablesOfAnyShape() {
        box.pg("""
                CREATE TABLE sparse AS SELECT (n::bigint * n * n * 100 - 5000000) AS id, md5(n::text) AS v FROM generate_series(1, 25000) n;
                ALTER TABLE sparse ADD PRIMARY KEY (id);
                CREATE TABLE uuids AS SELECT md5(id::text)::uuid AS id, v FROM sparse;
                ALTER TABLE uuids ADD PRIMARY KEY (id);
                CREATE SCHEMA "Odd Schema";
                CREATE TABLE "Odd Schema"."Odd 'Table'" ("The `Key`" text PRIMARY KEY, "v" text, "select?" int);
                INSERT INTO "Odd Schema"."Odd 'Table'" SELECT E'it''s \\\\ "é" ' || id, v FROM sparse;
                CREATE TABLE parted (region text, id bigint, v text, PRIMARY KEY (region, id)) PARTITION BY LIST (region);
                CREATE TABLE parted_a PARTITION OF parted FOR VALUES IN ('a');
                CREATE TABLE parted_b PARTITION OF parted FOR VALUES IN ('b');
                INSERT INTO parted SELECT region, id, v FROM sparse, unnest('{a,b}'::text[]) region WHERE v < '8';
                CREATE VIEW seen AS SELECT id, upper(v) AS v FROM sparse;
                CREATE TABLE shared AS SELECT abs(hashtext(v)) % 7 AS id, left(v, 2) AS v FROM sparse;
                CREATE TABLE stamped AS SELECT timestamp '2020-01-01' + row_number() OVER () * interval '1.5 ms' AS at, decode(v, 'hex') AS raw, v FROM sparse;
                ALTER TABLE stamped ADD PRIMARY KEY (at, raw);
                CREATE TABLE nothing (id int PRIMARY KEY, v text, "My Tags" text[]);
                """);
        box.ch("""
                CREATE TABLE half (number Int64, v String) ENGINE = MergeTree ORDER BY v;
                INSERT INTO half VALUES %s;
                """.formatted(box.pg("SELECT string_agg(format('(%s, %L)', id, v), ',') FROM sparse WHERE v < '8'")));
        box.jobs("""
                jobs:
                  sparse: {kind: backfill, from: sparse}
                  uuids: {kind: backfill, from: uuids}
                  odd: {kind: backfill, from: "\\"Odd Schema\\".\\"Odd 'Table'\\""}
                  parted: {kind: backfill, from: parted}
                  seen: {kind: backfill, from: seen, key: id}
                  shared: {kind: backfill, from: shared, key: id}
                  stamped: {kind: backfill, from: stamped}
                  nothing: {kind: backfill, from: nothing}
                  half: {kind: backfill, from: sparse, to: half, columns: {number: id}}
                """);

        box.succeed("run", "sparse", "uuids", "odd", "parted", "seen", "shared", "stamped", "nothing", "half");

        for (String table : new String[] {"sparse", "uuids", "parted", "seen", "shared", "nothing"}) {
            assertSameRows("id, v", table, "id, v", table);
        }
        assertSameRows("\"The `Key`\", v", "\"Odd Schema\".\"Odd 'Table'\"", "\"The `Key`\", v", "\"Odd 'Table'\"");
        assertSameRows("to_char(at, 'YYYY-MM-DD HH24:MI:SS.US'), v", "stamped", "at, lower(hex(raw))", "stamped");
        assertSameRows("id, v", "sparse", "number, v", "half");
        assertThat(box.ch("SELECT name, engine, sorting_key FROM system.tables WHERE database = currentDatabase()"
                        + " AND name IN ('parted', 'seen', 'shared') ORDER BY name"))
                .isEqualTo("parted|ReplacingMergeTree|region, id\nseen|ReplacingMergeTree|id\nshared|MergeTree|id");
        assertThat(
                        box.ch(
                                "SELECT type FROM system.columns WHERE database = currentDatabase() AND table = 'nothing' LIMIT 3"))
                .isEqualTo("Int32\nNullable(String)\nArray(Nullable(String))");

        // Verification looks keys of each type up in both stores.
        for (String table : new String[] {"uuids", "\"Odd 'Table'\"", "parted", "stamped"}) {
            box.ch("ALTER TABLE %s UPDATE v = 'x' WHERE v LIKE '00%%' SETTINGS mutations_sync = 1".formatted(table));
        }
        box.succeed(
                "verify",
                "--repair",
                "sparse",
                "uuids",
                "odd",
                "parted",
                "seen",
                "shared",
                "stamped",
                "nothing",
                "half");
        assertSameRows("id, v", "uuids", "id, v", "uuids FINAL");
        assertSameRows("region, v", "parted", "region, v", "parted FINAL");
        assertSameRows("v", "stamped", "v", "stamped FINAL");
        assertSameRows("v", "sparse", "v", "\"Odd 'Table'\" FINAL");
    }

    private void assertSameRows(String sourceColumns, String source, String targetColumns, String target) {
        assertThat(box.ch(
                                "SELECT count(), sum(reinterpretAsInt32(reverse(substring(MD5(concatWithSeparator('|', %s)), 1, 4)))) FROM %s"
                                        .formatted(targetColumns, target))
                        .replace("\\N", "0"))
                .as(target)
                .isEqualTo(box.pg(
                        "SELECT count(*), coalesce(sum(('x' || left(md5(concat_ws('|', %s)), 8))::bit(32)::int), 0) FROM %s"
                                .formatted(sourceColumns, source)));
    }

    @Test
    void refusesWhatItCannotDoExactlyAndChangesNothing() {
        box.pg("""
                CREATE TABLE t (id int PRIMARY KEY, v text, at timestamptz);
                INSERT INTO t VALUES (1, NULL, now()), (2, NULL, now());
                CREATE TABLE keyless (id int)
                """);
        box.ch("""
                CREATE TABLE summed (id Int32) ENGINE = SummingMergeTree ORDER BY id;
                CREATE TABLE counted (id Int32, n UInt64) ENGINE = ReplacingMergeTree(n) ORDER BY id;
                CREATE TABLE numeric (id Int32, v Int32) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE no_id (v String, at DateTime) ENGINE = MergeTree ORDER BY v;
                CREATE TABLE viewed (id Int32) ENGINE = ReplacingMergeTree ORDER BY id;
                CREATE TABLE merging (id Int32, at DateTime) ENGINE = ReplacingMergeTree ORDER BY at;
                CREATE TABLE ids (id Int32) ENGINE = ReplacingMergeTree ORDER BY id;
                CREATE MATERIALIZED VIEW harmless TO ids AS SELECT id FROM viewed;
                CREATE MATERIALIZED VIEW total ENGINE = SummingMergeTree ORDER BY tuple() AS SELECT count() AS n FROM viewed;
                INSERT INTO viewed VALUES (1);
                """);
        box.jobs("""
                jobs:
                  a: {kind: backfill, from: absent}
                  b: {kind: backfill, from: keyless}
                  c: {kind: backfill, from: t, to: summed}
                  d: {kind: backfill, from: t, to: counted}
                  e: {kind: backfill, from: t, to: numeric}
                  f: {kind: backfill, from: t, to: no_id}
                  g: {kind: backfill, from: t, to: no_id, key: at}
                  h: {kind: backfill, from: t, key: v}
                  i: {kind: backfill, from: t, to: viewed}
                  j: {kind: backfill, from: t, to: ids, columns: {idd: id}}
                  k: {kind: backfill, from: t, where: nonsense > 1}
                  m: {kind: backfill, from: t, to: merging}
                  l: {kind: backfill, from: t, since: {column: att, last: 1d}}
                """);
        String tables = box.ch("SELECT name, total_rows FROM system.tables WHERE database = currentDatabase()");

        Program run = box.run("run", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m")
                .exited(2);

        assertThat(run.err())
                .contains(
                        "no table or view absent",
                        "keyless has no primary key",
                        "has the engine SummingMergeTree",
                        "the version column n",
                        "column v is Int32",
                        "gets the key column id unchanged",
                        "cuts its timestamps",
                        "is sure to keep only one row for each (at)",
                        "the key column v is NULL",
                        "count twice in " + box.name + ".total;",
                        "no column idd; did you mean id?",
                        "\"nonsense\" does not exist",
                        "no column att; did you mean at?")
                .doesNotContain("\tat ");
        assertThat(box.ch("SELECT name, total_rows FROM system.tables WHERE database = currentDatabase()"))
                .isEqualTo(tables);
    }

    @Test
    void refusesAReplacingTargetThatCouldMergeDifferentRows() {
        box.pg("""
                CREATE TABLE lines (id int, line int, PRIMARY KEY (id, line));
                INSERT INTO lines SELECT generate_series(1, 5000), 1 UNION ALL SELECT 77, 2;
                CREATE TABLE lines_outbox AS SELECT 77 AS id;
                CREATE TABLE visits (id int PRIMARY KEY, "the user" int, at timestamptz);
                INSERT INTO visits VALUES (1, 7, '2026-01-01 10:00:00.1Z'), (2, 7, '2026-01-01 10:00:00.9Z'), (3, 7, '2026-01-01 11:00Z')
                """);
        box.ch("""
                CREATE TABLE lines (id Int32) ENGINE = ReplacingMergeTree ORDER BY id;
                CREATE TABLE synced AS lines;
                CREATE TABLE firsts AS lines;
                CREATE TABLE by_second (id Int32, `the user` Int32, at DateTime('UTC'), day Date MATERIALIZED toDate(at))
                ENGINE = ReplacingMergeTree ORDER BY (`the user`, at);
                CREATE TABLE seconds_apart AS by_second;
                CREATE TABLE by_expression AS by_second ENGINE = ReplacingMergeTree ORDER BY (`the user`, toStartOfDay(at), least(0, id, 5));
                CREATE TABLE by_computed AS by_second ENGINE = ReplacingMergeTree ORDER BY day
                """);
        box.jobs("""
                jobs:
                  lines: {kind: backfill, from: lines}
                  synced: {kind: sync, from: lines, to: synced}
                  firsts: {kind: backfill, from: lines, to: firsts, where: line = 1}
                  cut: {kind: backfill, from: visits, to: by_second}
                  apart: {kind: backfill, from: visits, to: seconds_apart, where: id > 1}
                  within: {kind: backfill, from: visits, to: by_expression, where: id > 1}
                  computed: {kind: backfill, from: visits, to: by_computed}
                """);

        assertThat(box.run("run", "lines", "synced", "firsts", "cut", "apart", "within", "computed")
                        .exited(2)
                        .err())
                .contains(
                        "lines is sure to keep only one row for each (id)",
                        "synced is sure to keep only one row for each (id)",
                        "by_second is sure to keep only one row for each (the user, at)",
                        "by_expression is sure to keep only one row for each (the user)",
                        "by_computed is sure to keep only one row for each ()");
        assertThat(box.ch("SELECT _table, count() FROM merge('^(by_.*|seconds_apart)$') GROUP BY 1"))
                .isEqualTo("seconds_apart|2");
        assertThat(box.ch("SELECT count() FROM merge('^(lines|synced)$') WHERE id = 77"))
                .isEqualTo("0");
        assertThat(box.ch("SELECT count() FROM firsts FINAL")).isEqualTo("5000");
    }

    @Test
    void aSlowReadNeverReplacesANewerLiveWrite() throws SQLException {
        box.pg("""
                CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL);
                INSERT INTO t VALUES (1, 'read'), (2, 'read');
                CREATE FUNCTION gate(v text) RETURNS text LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(1); SELECT v'
                """);
        box.ch("""
                CREATE TABLE t (id Int32, v String, version DateTime64(6) DEFAULT now64(6)) ENGINE = ReplacingMergeTree(version) ORDER BY id;
                INSERT INTO t (id, v) VALUES (2, 'older');
                """);
        Connection gate = box.connection();
        Sandbox.query(gate, "SELECT pg_advisory_lock(1)");

        Program run = box.start("backfill", "t", "--columns", "v=gate(v)");
        eventually(
                "the read has begun",
                () -> !box.pg(
                                "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory' AND query LIKE 'COPY%'")
                        .isEmpty());
        assertThat(box.pg(FLAGS)).isEqualTo("backfill:t|t");
        box.ch("INSERT INTO t (id, v) VALUES (1, 'live')");
        gate.close();

        run.exited(0);
        assertThat(box.ch("SELECT id, v FROM t FINAL ORDER BY id")).isEqualTo("1|live\n2|read");
    }

    @Test
    void rebuildsSummingViewsBeforeTheFlagClearsAndAfterARepair() {
        box.pg(
                "CREATE TABLE t AS SELECT id, 2 AS n FROM generate_series(1, 100) id; ALTER TABLE t ADD PRIMARY KEY (id)");
        box.ch("""
                CREATE TABLE t (id Int32, n Int32, version DateTime64(6) DEFAULT now64(6)) ENGINE = ReplacingMergeTree(version) ORDER BY id;
                CREATE TABLE sums (odd UInt8, n Int64) ENGINE = SummingMergeTree ORDER BY odd;
                CREATE MATERIALIZED VIEW sums_mv TO sums AS SELECT id % 2 AS odd, sum(n) AS n FROM t GROUP BY odd;
                INSERT INTO t (id, n) SELECT number + 1, 1 FROM numbers(50);
                """);

        box.succeed("backfill", "t", "--rebuild-views");

        assertThat(box.ch("SELECT sum(n) FROM sums")).isEqualTo("200");
        assertThat(box.pg("SELECT job FROM tidemark.run WHERE state = 'done' ORDER BY finished"))
                .isEqualTo("rebuild:" + box.name + ".sums_mv\nbackfill:t");
        assertThat(box.pg(FLAGS)).isEmpty();

        box.pg("UPDATE t SET n = 12 WHERE id = 1");
        box.succeed("verify", "backfill:t", "--repair");
        assertThat(box.ch("SELECT sum(n) FROM sums")).isEqualTo("210");
    }
}
