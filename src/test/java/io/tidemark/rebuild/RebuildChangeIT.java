package io.tidemark.rebuild;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.rebuild.Views.Writers;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** New definitions, reverts, chosen partitions and verification. */
@Tag("many-starts")
class RebuildChangeIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Views views = new Views(box);

    @BeforeEach
    void createSource() {
        box.ch(Views.HITS);
    }

    @Test
    void aViewMovesToANewDefinitionAndBackWhileWritersGoOn() throws Exception {
        createFull("daily");
        String select =
                "SELECT toDate(at) AS day, site, amount > 50 AS big, sum(amount) AS total FROM hits GROUP BY day, site, big";
        box.write("select.sql", "-- by size too\n" + select + ";\n");
        box.write("table.sql", """
                CREATE TABLE daily (day Date, site UInt16, big UInt8, total Int64)
                ENGINE = SummingMergeTree PARTITION BY toYYYYMM(day) ORDER BY (site, day, big);
                """);
        Writers writers = views.write(2, 150, Views::hit);

        Program parked =
                box.succeed("rebuild", "daily_mv", "--select", "select.sql", "--table", "table.sql", "--no-swap");
        assertThat(parked.out()).contains("paused", "old: ", "new: ", "--promote");
        assertThat(box.ch("SHOW CREATE TABLE daily")).doesNotContain("big");
        box.succeed("rebuild", "daily_mv", "--promote");
        writers.finish();
        views.assertSame("SELECT * FROM daily FINAL", select);

        box.ch("OPTIMIZE TABLE hits FINAL");
        box.succeed("rebuild", "daily_mv", "--revert");
        box.ch(Views.hit(3));
        views.assertDaily("daily");
        views.assertNothingTemporary();
    }

    @Test
    void aRevertBringsBackTheOldTableWithLaterRowsOrRefuses() throws Exception {
        createFull("daily");
        box.ch("""
                INSERT INTO daily VALUES ('2026-01-05', 99, 7, 1);
                CREATE TABLE items (id UInt64, note Nullable(String), size UInt64 MATERIALIZED length(ifNull(note, '')), deleted UInt8, v UInt8)
                ENGINE = ReplacingMergeTree(v, deleted) ORDER BY id;
                INSERT INTO items SELECT number, NULL, 0, 1 FROM numbers(4);
                CREATE MATERIALIZED VIEW items_mv ENGINE = ReplacingMergeTree(v, deleted) ORDER BY id AS SELECT id, size, deleted, v FROM items;
                INSERT INTO items_mv VALUES (1, 0, 0, 1), (99, 0, 0, 1)
                """);
        jobs("daily", "items");
        Writers writers = views.write(2, 150, Views::hit);
        box.succeed("run", "daily", "items");
        writers.whileIdle(() -> views.assertDaily("daily"));
        box.ch("""
                INSERT INTO hits SELECT * FROM hits WHERE id < 3;
                INSERT INTO hits SELECT * FROM hits WHERE id < 3;
                OPTIMIZE TABLE hits FINAL;
                INSERT INTO items VALUES (1, NULL, 1, 2), (2, 'abc', 0, 2), (7, NULL, 0, 1);
                OPTIMIZE TABLE items FINAL
                """);

        box.succeed("run", "daily", "items", "--revert");
        writers.finish();
        assertThat(box.ch("SELECT total FROM daily WHERE site = 99")).isEqualTo("7");
        views.assertDaily("(SELECT * FROM daily WHERE site != 99)");
        assertThat(box.ch("SELECT id, size FROM items_mv FINAL ORDER BY id")).isEqualTo("2|3\n7|0\n99|0");

        box.ch("""
                ALTER TABLE hits UPDATE amount = 1000 WHERE id = 5 SETTINGS mutations_sync = 1;
                ALTER TABLE items UPDATE note = 'altered' WHERE id = 0 SETTINGS mutations_sync = 1
                """);
        assertThat(box.run("run", "daily", "items", "--revert").exited(2).err())
                .containsPattern("daily: .*would lose them.*tidemark.kept_")
                .containsPattern("items: .*would lose them");
        views.assertNothingTemporary();

        box.pg(
                "UPDATE tidemark.note SET value = jsonb_set(value::jsonb, '{tables,0,until}', '\"2020-01-01T00:00:00Z\"') WHERE value LIKE '%until%'");
        assertThat(box.run("run", "daily", "--revert").exited(2).err()).contains("no replaced table");
        assertThat(views.ours("%")).isEmpty();
    }

    @Test
    void chosenPartitionsAloneAreRebuiltAndLargeRemovalsNeedForce() throws Exception {
        createFull("daily");
        box.ch("""
                INSERT INTO daily SELECT '2026-01-05', 1000 + number, 1, 1 FROM numbers(500);
                INSERT INTO daily VALUES ('2026-02-05', 99, 1, 1)
                """);
        Writers writers = views.write(2, 150, Views::hit);

        assertThat(box.run("rebuild", "daily_mv", "--partition", "202601")
                        .exited(2)
                        .err())
                .contains("would remove 500", "--force");
        views.assertNothingTemporary();
        box.succeed("rebuild", "daily_mv", "--partition", "202601", "--force");
        writers.finish();

        assertThat(box.ch("SELECT site FROM daily WHERE site > 7")).isEqualTo("99");
        views.assertDaily("(SELECT * FROM daily WHERE site != 99)");
    }

    @Test
    void verifyNamesWhatDiffersAndRepairRewritesOnlyThat() {
        createFull("daily");
        box.ch("""
                CREATE MATERIALIZED VIEW states_mv ENGINE = AggregatingMergeTree ORDER BY site POPULATE
                AS SELECT site, uniqState(id) AS ids, sumState(amount / 7) AS share, quantileState(0.5)(amount) AS middle FROM hits GROUP BY site;
                INSERT INTO states_mv SELECT 3, uniqState(toUInt64(3)), sumState(0.01), quantileState(0.5)(toInt64(50));
                CREATE TABLE once AS hits;
                ALTER TABLE once MODIFY SETTING non_replicated_deduplication_window = 100;
                CREATE MATERIALIZED VIEW resent_mv ENGINE = SummingMergeTree ORDER BY site AS SELECT site, count() AS n FROM once GROUP BY site;
                INSERT INTO once VALUES (1, '2026-01-01 00:00:00', 1, 1);
                INSERT INTO once VALUES (1, '2026-01-01 00:00:00', 1, 1);
                INSERT INTO once VALUES (2, '2026-01-01 00:00:00', 1, 1);
                INSERT INTO resent_mv VALUES (1, 1);
                DELETE FROM daily WHERE day = '2026-01-03' AND site = 2;
                INSERT INTO daily VALUES ('2026-01-04', 99, 1, 1), ('2026-02-05', 1, 1, 0);
                """);
        jobs("daily", "states", "resent");
        String march =
                "SELECT hash_of_all_files FROM system.parts WHERE database = currentDatabase() AND table = 'daily'"
                        + " AND active AND partition_id = '202603'";
        String untouched = box.ch(march);

        assertThat(box.run("verify", "daily", "states", "resent").exited(3).out())
                .containsPattern("missing +partition 202601, key \\('2026-01-03',2\\)")
                .containsPattern("stray +partition 202601, key \\('2026-01-04',99\\)")
                .containsPattern("changed +partition 202602, key \\('2026-02-05',1\\) +total\\s*\n")
                .containsPattern("changed +partition all, key \\(3\\) +share\\s*\n")
                .containsPattern("changed +partition all, key \\(1\\) +n");
        box.succeed("verify", "--repair", "daily", "states", "resent");

        views.assertDaily("daily");
        assertThat(box.ch(march)).isEqualTo(untouched);
        assertThat(box.ch("SELECT sum(n) FROM resent_mv")).isEqualTo("2");
        views.assertSame(
                "SELECT site, round(sumMerge(share), 3) FROM states_mv GROUP BY site",
                "SELECT site, round(sum(amount / 7), 3) FROM hits GROUP BY site");
        views.assertNothingTemporary();
    }

    private void createFull(String name) {
        views.createDaily(name);
        box.ch("INSERT INTO " + name + " " + Views.DAILY);
    }

    private void jobs(String... names) {
        box.jobs("jobs:\n"
                + String.join(
                        "",
                        List.of(names).stream()
                                .map("  %1$s: {kind: rebuild, view: %1$s_mv}\n"::formatted)
                                .toList()));
    }
}
