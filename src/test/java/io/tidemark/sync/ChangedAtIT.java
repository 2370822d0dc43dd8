package io.tidemark.sync;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.sql.Connection;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("many-starts")
class ChangedAtIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Tables tables = new Tables(box);

    @Test
    void followsSlowCommitsAndLateStampsAndSendsNothingTwice() throws Exception {
        tables.source("items", 25_000);
        tables.source("strict", 3);
        tables.source("local", 3);
        box.pg("""
                UPDATE items SET updated_at = '2001-01-01' WHERE id < 100; CREATE INDEX ON items (updated_at);
                ALTER TABLE items ALTER updated_at SET NOT NULL;
                ALTER TABLE local ALTER updated_at TYPE timestamp;
                CREATE VIEW open_items AS SELECT * FROM strict
                """);
        box.jobs("""
                jobs:
                  items: {kind: sync, from: items, changed_at: updated_at}
                  strict: {kind: sync, from: strict, changed_at: updated_at, margin: 0s}
                  local: {kind: sync, from: local, changed_at: updated_at, zone: America/Los_Angeles}
                  view: {kind: sync, from: open_items, key: id, changed_at: updated_at, where: state = 'open'}
                """);
        String[] run = {"run", "items", "strict", "local", "view"};
        Connection slow = box.connection();
        Sandbox.query(slow, "BEGIN; SAVEPOINT inside; INSERT INTO strict (id) VALUES (10); RELEASE inside");
        box.pg("INSERT INTO strict (id) VALUES (11)");
        box.succeed(run);
        tables.assertEqual("items");
        assertThat(box.rows("items")).isEqualTo(25_000);

        Sandbox.query(slow, "COMMIT");
        box.pg("""
                UPDATE items SET note = 'in bulk', updated_at = now() WHERE id > 12000;
                UPDATE items SET note = 'stamped late', updated_at = now() - interval '50 min' WHERE id = 1;
                UPDATE items SET note = 'same stamp' WHERE id = 200;
                INSERT INTO strict (id, updated_at) VALUES (12, NULL);
                UPDATE strict SET state = 'closed', updated_at = now() WHERE id = 1;
                UPDATE local SET note = 'second', updated_at = now() AT TIME ZONE 'America/Los_Angeles' WHERE id = 1
                """);
        box.succeed(run);
        tables.assertEqual("items");
        tables.assertEqual("strict");
        tables.assertEqual("local");
        assertThat(tables.inTarget("open_items")).isEqualTo(tables.inSource("strict WHERE state = 'open'"));
        assertThat(box.rows("items")).isEqualTo(13_002);

        String versions = "SELECT max(_version) FROM merge('^(items|strict|local|open_items)$')";
        String before = box.ch(versions);
        box.pg("DELETE FROM strict WHERE id = 2");
        box.succeed(run);
        assertThat(box.ch(versions)).isEqualTo(before);
        assertThat(box.ch("SELECT count() FROM strict FINAL WHERE id = 2"))
                .as("deletes are ignored by default")
                .isEqualTo("1");
    }

    @Test
    void reconcilingRemovesDeletedRowsButNotHistory() {
        tables.source("items", 1_000);
        box.pg("UPDATE items SET day = current_date WHERE id > 10");
        box.jobs(
                "jobs: {items: {kind: sync, from: items, changed_at: updated_at, deletes: reconcile, source_keeps: 30d, age_column: day}}");
        box.succeed("run", "items");

        box.pg("DELETE FROM items WHERE id <= 20");
        box.succeed("run", "items");
        assertThat(box.ch("SELECT count(), countIf(id <= 10) FROM items FINAL")).isEqualTo("990|10");

        box.pg("DELETE FROM items WHERE id > 500; UPDATE items SET note = 'second', updated_at = now() WHERE id = 21");
        assertThat(box.run("run", "items").exited(2).err()).contains("remove 500 of the 990 rows", "--force");
        assertThat(box.ch("SELECT count(), countIf(note = 'second') FROM items FINAL"))
                .isEqualTo("990|1");
        box.succeed("run", "items", "--force");
        assertThat(box.ch("SELECT count() FROM items FINAL")).isEqualTo("490");
    }

    @Test
    void serveKeepsUpWithWritersIsQuietAndReportsItsLag() {
        tables.source("stamped", 50);
        tables.source("queued", 50);
        tables.outbox("queued");
        box.ch("CREATE TABLE stamped " + Tables.MARKED + " ORDER BY (state, id)");
        box.ch("CREATE TABLE queued " + Tables.MARKED + " ORDER BY (state, id)");
        box.jobs("""
                jobs:
                  stamped: {kind: sync, schedule: every 1s, from: stamped, changed_at: updated_at, deletes: reconcile}
                  queued: {kind: sync, schedule: every 1s, from: queued}
                """);
        Program serve = box.serve();
        for (int round = 1; round <= 3; round++) {
            for (String name : new String[] {"stamped", "queued"}) {
                box.pg(
                        "UPDATE %1$s SET state = 'round %2$d', updated_at = now() WHERE id %% %2$d = 0; DELETE FROM %1$s WHERE id = %2$d"
                                .formatted(name, round));
            }
            eventually("the change arrives", () -> tables.inTarget("queued").equals(tables.inSource("queued")));
        }
        eventually("the deletes arrive", () -> tables.inTarget("stamped").equals(tables.inSource("stamped")));
        eventually(
                "there is no lag",
                () -> serve.http()
                        .get("/q/metrics")
                        .asString()
                        .matches("(?s).*tidemark_lag_seconds\\{job_name=\"queued\"[^}]*} 0.*"));
        assertThat(serve.err()).doesNotContain("stamped", "queued");
    }

    @Test
    void verifyNamesWhatDiffersAndRepairRewritesIt() {
        tables.source("items", 100);
        box.jobs("jobs: {items: {kind: sync, from: items, changed_at: updated_at, source_keeps: forever}}");
        box.succeed("run", "items");
        box.ch("""
                DELETE FROM items WHERE id = 1;
                ALTER TABLE items UPDATE note = 'firsT' WHERE id = 2 SETTINGS mutations_sync = 1
                """);
        box.pg("DELETE FROM items WHERE id = 3");

        assertThat(box.run("verify", "items", "--json")
                        .exited(3)
                        .json()
                        .get("differences")
                        .valueStream()
                        .map(found -> found.get("type").asText() + " "
                                + found.get("key").asText() + " " + found.get("columns")))
                .containsExactlyInAnyOrder("missing 1 []", "changed 2 [\"note\"]", "stray 3 []");
        box.succeed("verify", "items", "--repair");
        tables.assertEqual("items");
    }
}
