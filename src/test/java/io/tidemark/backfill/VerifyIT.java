package io.tidemark.backfill;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("many-starts")
class VerifyIT {
    private static final String SOURCE = """
            CREATE TABLE t AS SELECT id, 'shop' AS tenant, 'open' AS status, md5(id::text) AS note, now() AS at FROM generate_series(1, 3000) id;
            ALTER TABLE t ADD PRIMARY KEY (id)
            """;
    private static final String COLUMNS = "id Int32, tenant String, status String, note String, at DateTime64(6)";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private static List<String> differences(Program verify) {
        JsonNode found = verify.json().get("differences");
        return found.valueStream()
                .map(it -> it.get("type").asText() + " " + it.get("key").asText() + " " + it.get("columns"))
                .toList();
    }

    @Test
    void namesEachDifferenceAndRepairsOnlyThose() {
        box.pg(SOURCE);
        box.ch("""
                CREATE TABLE plain (%1$s) ENGINE = MergeTree ORDER BY (status, id);
                CREATE TABLE replacing (%1$s, version DateTime64(6) DEFAULT now64(6)) ENGINE = ReplacingMergeTree(version) ORDER BY (status, id);
                """.formatted(COLUMNS));
        box.jobs("""
                jobs:
                  plain: {kind: backfill, from: t, to: plain, source_keeps: forever}
                  replacing: {kind: backfill, from: t, to: replacing, source_keeps: forever}
                """);
        box.succeed("run", "plain", "replacing");
        String versions = "SELECT sum(cityHash64(version)) FROM replacing FINAL WHERE id > 10 AND id < 3001";
        String untouched = box.ch(versions);
        box.pg("""
                UPDATE t SET note = overlay(note PLACING '!' FROM 9) WHERE id = 1;
                UPDATE t SET status = 'shut' WHERE id = 2;
                DELETE FROM t WHERE id = 3;
                INSERT INTO t VALUES (3001, 'shop', 'open', '', now())
                """);
        box.ch("INSERT INTO plain SELECT * FROM plain WHERE id = 4");

        assertThat(differences(box.run("verify", "plain", "--json").exited(3)))
                .containsExactlyInAnyOrder(
                        "changed 1 [\"note\"]",
                        "changed 2 [\"status\"]",
                        "stray 3 []",
                        "changed 4 []",
                        "missing 3001 []");

        box.succeed("verify", "plain", "replacing", "--repair");
        String content = "SELECT id, status, note FROM %s ORDER BY id";
        assertThat(box.ch(content.formatted("plain"))).isEqualTo(box.pg(content.formatted("t")));
        assertThat(box.ch(content.formatted("replacing FINAL"))).isEqualTo(box.pg(content.formatted("t")));
        assertThat(box.ch(versions)).isEqualTo(untouched);

        box.pg("DELETE FROM t WHERE id > 2000");
        assertThat(box.run("verify", "plain", "--repair").exited(2).err()).contains("max_removed", "--force");
        assertThat(box.ch("SELECT count() FROM plain")).isEqualTo("3000");
        box.succeed("verify", "plain", "--repair", "--force");
        assertThat(box.ch("SELECT count() FROM plain")).isEqualTo("1999");
    }

    @Test
    void aRepairKeepsHistoryAndWhatIsNotTheJobs() {
        box.pg(SOURCE);
        box.jobs("""
                jobs:
                  silent: {kind: backfill, from: t, to: silent}
                  bounded: {kind: backfill, from: t, to: bounded, where: t.tenant = 'shop', since: {column: at}, source_keeps: 30d}
                  recent: {kind: backfill, from: t, to: recent, since: {column: at, last: 30d}, source_keeps: forever}
                """);
        List<String> tables = List.of("silent", "bounded", "recent");
        tables.forEach(table -> box.ch("""
                CREATE TABLE %1$s (%2$s) ENGINE = MergeTree ORDER BY id;
                INSERT INTO %1$s VALUES (-1, 'shop', '', 'purged', now() - INTERVAL 40 DAY), (-2, 'other', '', '', now()), (-3, 'shop', '', '', now());
                """.formatted(table, COLUMNS)));
        box.succeed("run", "silent", "bounded", "recent");

        box.run("verify", "silent", "bounded", "recent", "--repair").exited(3);

        assertThat(tables.stream()
                        .map(table -> box.ch("SELECT arraySort(groupArray(id)) FROM " + table + " WHERE id < 0")))
                .containsExactly("[-3,-2,-1]", "[-2,-1]", "[-1]");
        assertThat(
                        box.pg(
                                "SELECT name, verdict::json ->> 'differing', verdict::json ->> 'repaired' FROM tidemark.job ORDER BY name"))
                .isEqualTo("bounded|1|1\nrecent|2|2\nsilent|3|0");
    }

    @Test
    void aRowOnItsWayToTheTargetIsNoDifference() throws SQLException {
        box.pg(SOURCE);
        // Reading row 1 passes the gate in the two passes and at the first look, and waits at the second.
        box.pg("""
                CREATE SEQUENCE reads;
                CREATE FUNCTION gate(note text) RETURNS text LANGUAGE sql AS $$
                    SELECT pg_advisory_xact_lock_shared(1) WHERE CASE WHEN note = 'new' THEN nextval('reads') > 3 END;
                    SELECT note $$
                """);
        box.succeed("backfill", "t", "--columns", "note=gate(note)");
        box.pg("UPDATE t SET note = 'new' WHERE id = 1");
        Connection gate = box.connection();
        Sandbox.query(gate, "SELECT pg_advisory_lock(1)");

        Program verify = box.start("verify", "backfill:t");
        eventually(
                "it has seen the difference, and looks again",
                () -> box.pg("SELECT last_value FROM reads").equals("4"));
        box.ch("INSERT INTO t (id, tenant, status, note, at) SELECT id, tenant, status, 'new', at FROM t WHERE id = 1");
        gate.close();

        assertThat(verify.exited(0).out()).contains("no difference");
    }
}
