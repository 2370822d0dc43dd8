package io.tidemark.rebuild;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.ClickHouseServer;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A view outlives the rows that its source has lost, and is still put right where the source has them all. */
class RebuildHistoryIT {
    private static final String BY_MONTH = "PARTITION BY toYYYYMM(day)";
    private static final String BY_SITE = "PARTITION BY site";

    @RegisterExtension
    final Sandbox shared = new Sandbox();

    private Sandbox box = shared;
    private Views views = new Views(shared);
    private final Map<String, String> right = new LinkedHashMap<>();

    @Test
    void byThePartLog() {
        loseRowsAndOverCount();

        // Losses that the partitions' ids or the blocks' numbers hide.
        view(
                "joined",
                BY_MONTH,
                BY_MONTH,
                "SELECT day, site, count() AS n FROM (SELECT day + 1 AS day, site FROM %s) GROUP BY day, site");
        load("joined", 1, 2, 3);
        lose("joined", "ALTER TABLE %s DROP PARTITION 202601");
        view("moved", BY_SITE, "");
        load("moved", 1, 2);
        lose(
                "moved",
                "OPTIMIZE TABLE %1$s FINAL;\nCREATE TABLE archive AS %1$s;\nALTER TABLE %1$s MOVE PARTITION 1 TO TABLE archive");
        view("remade", "", "");
        load("remade", 1);
        lose("remade", "CREATE OR REPLACE TABLE %s (day Date, site UInt16) ENGINE = MergeTree ORDER BY day");
        load("remade", 1);
        expect("remade");

        expiring("aged", "", BY_MONTH);
        box.ch("INSERT INTO aged SELECT max(day), 1, 1000 FROM aged");
        expiring("aged_flat", "", "");

        // Here both tables are made anew, so the old source is no loss.
        view("deleted", "", "");
        load("deleted", 1);
        box.ch("DROP VIEW deleted_mv;\nDROP TABLE deleted;\nDROP TABLE deleted_rows");
        view("deleted", "", "");
        load("deleted", 1, 2);
        box.ch("ALTER TABLE deleted_rows DELETE WHERE day < '2026-02-01' SETTINGS mutations_sync = 1");
        right.put("deleted", counts("deleted"));

        Program run = rebuildAll();

        assertThat(run.out()).containsPattern("dropped: done.* may not cover them: 202601\\b");
        assertThat(run.err()).containsPattern("truncated: .* may hold history .*: all;");
        box.succeed("run", "truncated", "--partition", "all", "--force");
        assertThat(sums("truncated")).isEqualTo(counts("truncated"));
    }

    @Test
    void byBlockNumbersWhereTheLogDoesNotReachBack() throws Exception {
        useOwnServer("");
        loseRowsAndOverCount();
        box.ch("SYSTEM FLUSH LOGS;\nTRUNCATE TABLE system.part_log");

        rebuildAll();
    }

    @Test
    void aReplacingTargetNeedsNoLogs() throws Exception {
        useOwnServer("<part_log remove='1'/><query_log remove='1'/>");
        box.ch(Views.HITS + """
                CREATE MATERIALIZED VIEW ids_mv ENGINE = ReplacingMergeTree ORDER BY id AS SELECT id FROM hits WHERE site = 0;
                INSERT INTO hits VALUES (70000, '2026-01-01 00:00:00', 0, 0);
                INSERT INTO ids_mv VALUES (80000);
                """);
        views.createDaily("daily");
        box.jobs("jobs: {ids: {kind: rebuild, view: ids_mv}, daily: {kind: rebuild, view: daily_mv}}");

        assertThat(box.run("run", "ids", "daily").exited(2).err()).containsPattern("daily: .*system.part_log");

        views.assertSame("SELECT id FROM ids_mv FINAL", "SELECT id FROM hits WHERE site = 0");
    }

    @Test
    void aSyncHasOnlyThePartitionsRebuiltThatItsRowsFeed() {
        StringBuilder jobs = new StringBuilder("jobs:\n");
        Map<String, String> keys = Map.of("days", "day", "sites", "site", "pairs", "(site, toYear(day))");
        keys.forEach((name, key) -> {
            box.pg("""
                    CREATE TABLE %1$s_rows (id int PRIMARY KEY, day date NOT NULL, site int NOT NULL);
                    INSERT INTO %1$s_rows VALUES (1, '2026-01-05', 1), (2, '2026-02-05', 2), (3, '2026-02-06', 2), (4, '2026-02-07', 3);
                    CREATE TABLE %1$s_rows_outbox AS SELECT id FROM %1$s_rows;
                    ALTER TABLE %1$s_rows_outbox ADD PRIMARY KEY (id)
                    """.formatted(name));
            box.ch("""
                    CREATE TABLE %1$s_rows (id Int32, day Date, site Int32, version DateTime64(6), deleted Bool)
                    ENGINE = ReplacingMergeTree(version, deleted) PARTITION BY %2$s ORDER BY id;
                    CREATE TABLE %1$s (day Date, site Int32, n UInt64) ENGINE = SummingMergeTree PARTITION BY %3$s ORDER BY (day, site);
                    CREATE MATERIALIZED VIEW %1$s_mv TO %1$s AS SELECT day, site, count() AS n FROM %1$s_rows GROUP BY day, site;
                    INSERT INTO %1$s_rows VALUES (1, '2026-01-05', 1, 1, 0), (2, '2026-02-05', 2, 1, 0), (3, '2026-02-06', 2, 1, 0), (4, '2026-02-07', 3, 1, 0);
                    INSERT INTO %1$s VALUES ('2026-01-05', 1, 100)
                    """.formatted(name, key, name.equals("days") ? "toYYYYMM(day)" : key));
            box.pg("""
                    DELETE FROM %1$s_rows_outbox WHERE id IN (1, 3);
                    UPDATE %1$s_rows SET day = '2026-03-01', site = 4 WHERE id = 2; DELETE FROM %1$s_rows WHERE id = 4
                    """.formatted(name));
            jobs.append("  %1$s: {kind: sync, from: %1$s_rows, rebuild_views: true}\n".formatted(name));
        });

        box.jobs(jobs.toString()).succeed("run", "days", "sites", "pairs");

        // A rebuild of the whole view would have taken the 100 out.
        assertThat(keys.keySet())
                .allSatisfy(
                        name -> assertThat(sums(name)).isEqualTo("2026-01-05|1|101\n2026-02-06|2|1\n2026-03-01|4|1"));
    }

    private void useOwnServer(String settings) throws Exception {
        int port = Servers.freePort();
        Files.createDirectories(shared.folder.resolve("clickhouse/config.d"));
        shared.write("clickhouse/config.d/own.xml", "<clickhouse>" + settings + "</clickhouse>");
        shared.closing(new ClickHouseServer(shared.folder, port));
        shared.write("ports", Files.readString(Servers.home().resolve("ports")) + "\nclickhouse_port=" + port);
        box = shared.closing(new Sandbox(shared.folder));
        views = new Views(box);
    }

    private void loseRowsAndOverCount() {
        view("truncated", "", "");
        load("truncated", 1);
        lose("truncated", "TRUNCATE TABLE %s");
        load("truncated", 1);
        lose("truncated", "ALTER TABLE %s DELETE WHERE site = 9 SETTINGS mutations_sync = 1");

        // The merge spans the dropped blocks, and then a late row brings their partition back.
        view("site_back", BY_SITE, BY_SITE, "SELECT toDate(0) AS day, site, count() AS n FROM %s GROUP BY site");
        load("site_back", 1, 2);
        lose(
                "site_back",
                "OPTIMIZE TABLE %1$s FINAL;\nALTER TABLE %1$s DROP PARTITION 1;\nINSERT INTO %1$s VALUES ('2026-01-10', 1)");
        view("newest_first", BY_MONTH, BY_MONTH);
        load("newest_first", 3, 2, 1, 3);
        lose(
                "newest_first",
                "OPTIMIZE TABLE %1$s FINAL;\nALTER TABLE %1$s DROP PARTITION 202601;\nINSERT INTO %1$s VALUES ('2026-01-10', 1)");
        view(
                "shifted",
                BY_MONTH,
                BY_MONTH,
                "SELECT s.day + 10 AS day, site, count() AS n FROM %s AS s GROUP BY day, site");
        load("shifted", 1, 2, 3);
        lose("shifted", "ALTER TABLE %s DROP PARTITION 202601");

        view("dropped", BY_MONTH, BY_MONTH);
        box.ch("""
                DROP VIEW dropped_mv;
                CREATE MATERIALIZED VIEW dropped_mv ENGINE = SummingMergeTree PARTITION BY toYYYYMM(day) ORDER BY (day, site)
                AS SELECT day, site, count() AS n FROM dropped_rows GROUP BY day, site
                """);
        load("dropped", 1, 2, 3, 4);
        lose("dropped", "ALTER TABLE %s DROP PARTITION 202601");
        box.ch("INSERT INTO dropped_mv VALUES ('2026-03-01', 1, 1), ('2026-04-01', 9, 1)");
        view("twice", BY_SITE, "");
        load("twice", 1, 2);
        expect("twice");
        box.ch("INSERT INTO twice SELECT * FROM twice");

        expiring("expiring", BY_MONTH, BY_MONTH);
        box.ch("INSERT INTO expiring SELECT max(day), 1, 1 FROM expiring");
    }

    private void expiring(String name, String sourceKey, String targetKey) {
        view(name, sourceKey, targetKey);
        box.ch(
                "INSERT INTO %s_rows SELECT today() - 200 + number, 1 FROM numbers(201) SETTINGS max_block_size = 20, min_insert_block_size_rows = 20"
                        .formatted(name));
        lose(name, "ALTER TABLE %s MODIFY TTL day + INTERVAL 100 DAY SETTINGS mutations_sync = 1");
    }

    private Program rebuildAll() {
        box.jobs(right.keySet().stream()
                .map("  %1$s: {kind: rebuild, view: %1$s_mv, keep_old: 0s}\n"::formatted)
                .collect(Collectors.joining("", "jobs:\n", "")));
        Program run = box.run(Stream.concat(Stream.of("run", "--force"), right.keySet().stream())
                        .toArray(String[]::new))
                .exited(2);
        assertThat(right)
                .allSatisfy((name, sums) -> assertThat(sums(name)).as(name).isEqualTo(sums));
        assertThat(run.err().lines().filter(line -> line.matches("\\w+: .*")))
                .allMatch(line -> line.contains("may hold history"));
        views.assertNothingTemporary();
        return run;
    }

    private void view(String name, String sourceKey, String targetKey) {
        view(name, sourceKey, targetKey, "SELECT day, site, count() AS n FROM %s GROUP BY day, site");
    }

    private void view(String name, String sourceKey, String targetKey, String select) {
        box.ch("""
                CREATE TABLE %1$s_rows (day Date, site UInt16) ENGINE = MergeTree %2$s ORDER BY day;
                CREATE TABLE %1$s (day Date, site UInt16, n UInt64) ENGINE = SummingMergeTree %3$s ORDER BY (day, site);
                CREATE MATERIALIZED VIEW %1$s_mv TO %1$s AS %4$s
                """.formatted(name, sourceKey, targetKey, select.formatted(name + "_rows")));
    }

    /** One insert for each month, with a row for each of its days and three sites. */
    private void load(String name, int... months) {
        for (int month : months) {
            box.ch("""
                    INSERT INTO %s_rows SELECT makeDate(2026, %d, 1) + intDiv(number, 3) AS day, number %% 3
                    FROM numbers(93) WHERE toMonth(day) = %2$d
                    """.formatted(name, month));
        }
    }

    private void lose(String name, String statements) {
        box.ch(statements.formatted(name + "_rows"));
        expect(name);
    }

    /** What the view holds now is right. */
    private void expect(String name) {
        right.put(name, sums(name));
    }

    private String sums(String view) {
        return box.ch("SELECT day, site, sum(n) FROM " + view + "_mv GROUP BY day, site ORDER BY day, site");
    }

    private String counts(String view) {
        return box.ch("SELECT day, site, count() FROM " + view + "_rows GROUP BY day, site ORDER BY day, site");
    }
}
