package io.tidemark.sync;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testing.Program;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class OutboxIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Tables tables = new Tables(box);

    @Test
    void everyKindOfTargetKeepsOneLiveRowForEachKey() {
        String place = " PARTITION BY toYear(day) ORDER BY (state, id)";
        Map<String, String> targets = Map.of(
                "marked", Tables.MARKED + place,
                "partitioned", Tables.MARKED + " PARTITION BY toYear(day) ORDER BY id",
                "unmarked",
                        "(" + Tables.COLUMNS + ", version DateTime64(6)) ENGINE = ReplacingMergeTree(version)" + place,
                "unversioned", "(" + Tables.COLUMNS + ") ENGINE = ReplacingMergeTree" + place,
                "plain", "(" + Tables.COLUMNS + ") ENGINE = MergeTree" + place,
                "derived",
                        "(" + Tables.COLUMNS
                                + ", initial String MATERIALIZED left(state, 1), version DateTime, deleted UInt8) ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (initial, id)",
                "versioned",
                        "(" + Tables.COLUMNS
                                + ", updated_at DateTime64(6), deleted UInt8) ENGINE = ReplacingMergeTree(updated_at, deleted) PARTITION BY toYear(day) ORDER BY id",
                "created", "");
        List<String> names = List.copyOf(targets.keySet());
        targets.forEach((name, engine) -> {
            tables.source(name, 20);
            tables.outbox(name);
            if (!engine.isEmpty()) {
                box.ch("CREATE TABLE " + name + " " + engine);
            }
        });
        box.jobs(names.stream()
                .map("  %1$s: {kind: sync, from: %1$s}\n"::formatted)
                .collect(Collectors.joining("", "jobs:\n", "")));
        List<String> changes = List.of("SELECT FROM %1$s", """
                UPDATE %1$s SET note = 'second' WHERE id = 1; UPDATE %1$s SET note = 'third' WHERE id = 1;
                UPDATE %1$s SET state = 'closed' WHERE id = 2; UPDATE %1$s SET day = '2020-05-05' WHERE id = 3;
                DELETE FROM %1$s WHERE id IN (4, 5); UPDATE %1$s SET note = note WHERE id = 6;
                INSERT INTO %1$s (id) VALUES (21), (22); DELETE FROM %1$s WHERE id = 22
                """, """
                UPDATE %1$s SET state = 'open' WHERE id = 2; UPDATE %1$s SET day = '2024-01-01' WHERE id = 3;
                INSERT INTO %1$s (id, note, updated_at) VALUES (4, 'back', '2001-01-01')
                """);
        for (String change : changes) {
            names.forEach(name -> box.pg(change.formatted(name)));
            box.succeed(Tables.command("run", names));
            for (String name : names) {
                tables.assertEqual(name);
                assertThat(box.pg("SELECT count(*) FROM " + name + "_outbox")).isEqualTo("0");
                if (!name.equals("plain")) {
                    assertThat(box.ch("SELECT id, state, day, note FROM " + name + " FINAL ORDER BY id"))
                            .as(name + " across partitions")
                            .isEqualTo(tables.inSource(name));
                }
            }
        }
        assertThat(box.ch("SELECT count() FROM marked WHERE id = 6"))
                .as("an unchanged row is not sent again")
                .isEqualTo("1");
    }

    @Test
    void rowsLeaveOnlyAsWhereAndHistoryAllow() {
        List<String> names = List.of("filtered", "kept", "ignoring");
        for (String name : names) {
            tables.source(name, 4);
            box.pg("ALTER TABLE " + name + " ADD published_at timestamptz DEFAULT now(); UPDATE " + name
                    + " SET day = current_date WHERE id = 1");
            tables.outbox(name);
            box.ch("CREATE TABLE " + name + " " + Tables.MARKED + " ORDER BY id");
        }
        box.pg("UPDATE filtered SET state = 'draft' WHERE id >= 3");
        box.ch("INSERT INTO filtered (id, state, day, note) VALUES (4, 'draft', '2024-01-01', 'of another writer')");
        box.jobs("""
                jobs:
                  filtered: {kind: sync, from: filtered, where: state = 'open'}
                  kept: {kind: sync, from: kept, source_keeps: 30d, age_column: day}
                  ignoring: {kind: sync, from: ignoring, deletes: ignore, where: published_at IS NOT NULL}
                """);
        box.succeed(Tables.command("run", names));
        box.pg("""
                UPDATE filtered SET state = 'draft' WHERE id = 2;
                DELETE FROM kept WHERE id IN (1, 2);
                DELETE FROM ignoring WHERE id = 1; UPDATE ignoring SET published_at = NULL WHERE id = 2
                """);
        box.succeed(Tables.command("run", names));

        assertThat(box.ch("SELECT id FROM filtered FINAL ORDER BY id")).isEqualTo("1\n4");
        assertThat(box.ch("SELECT id FROM kept FINAL ORDER BY id")).isEqualTo("2\n3\n4");
        assertThat(box.ch("SELECT id FROM ignoring FINAL ORDER BY id")).isEqualTo("1\n3\n4");
    }

    @Test
    void badRowsAndKeysAreSetAsideAndTheRestDelivered() {
        tables.source("items", 5);
        box.pg("""
                CREATE TABLE events (item text, sent_at timestamptz);
                INSERT INTO events VALUES ('1'), ('2'), ('3'), ('4'), ('5'), ('five'), (NULL)
                """);
        box.ch("CREATE TABLE items " + Tables.MARKED
                + " ORDER BY id; \nINSERT INTO items (id, note) VALUES (2, 'last good')");
        box.pg("UPDATE items SET day = '1850-01-01' WHERE id IN (2, 3)");
        box.jobs("jobs: {items: {kind: sync, from: items, outbox: {table: events, key: item, processed: sent_at}}}");

        box.run("run", "items").exited(1);
        assertThat(box.state("items")).isEqualTo("incomplete");
        assertThat(rejects()).isEqualTo("2|day\n3|day\nfive|");
        assertThat(box.ch("SELECT id, note FROM items FINAL ORDER BY id"))
                .isEqualTo("1|first\n2|last good\n4|first\n5|first");

        box.pg("UPDATE items SET day = '2020-01-01'; INSERT INTO events VALUES ('1'), ('2'), ('4'), ('5')");
        box.run("run", "items").exited(1);
        assertThat(rejects()).isEqualTo("3|day\nfive|");
        box.run("rejects", "items", "--retry");
        assertThat(rejects()).isEqualTo("five|");
        tables.assertEqual("items");
    }

    @Test
    void missesNoSlowCommitAndNoEventQueuedAgainWhileItWasSent() throws Exception {
        tables.source("items", 5);
        box.pg("""
                CREATE TABLE events (id bigint, part int, processed boolean NOT NULL DEFAULT false, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
                CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0);
                CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
                INSERT INTO events VALUES (1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (1, 1)
                """);
        box.jobs("""
                jobs:
                  items:
                    kind: sync
                    from: items
                    chunk_time: 10s
                    columns: {note: gate(note)}
                    outbox: {table: events, processed: processed}
                """);
        Connection slow = box.connection();
        Sandbox.query(slow, "BEGIN; INSERT INTO items (id) VALUES (0); INSERT INTO events VALUES (0, 1)");
        Connection holder = box.connection();
        Connection gate = tables.closeGate();
        Program sending = box.start("run", "items");
        tables.awaitAtGate(1);
        box.pg("""
                UPDATE items SET note = 'second' WHERE id IN (2, 3, 5);
                UPDATE events SET processed = false WHERE id = 2;
                INSERT INTO events VALUES (5, 0) ON CONFLICT (id, part) DO UPDATE SET processed = false WHERE events.processed;
                INSERT INTO events VALUES (3, 0) ON CONFLICT (id, part) DO UPDATE SET processed = EXCLUDED.processed
                """);
        Sandbox.query(
                holder,
                "BEGIN; UPDATE items SET note = 'second' WHERE id = 4; UPDATE events SET processed = false WHERE id = 4");
        Sandbox.query(slow, "COMMIT");
        gate.close();
        sending.exited(0);

        assertThat(box.pg("SELECT id FROM events WHERE NOT processed ORDER BY id"))
                .isEqualTo("0\n2\n3\n4");
        Sandbox.query(holder, "COMMIT");
        box.succeed("run", "items");
        tables.assertEqual("items");
        assertThat(box.pg("SELECT count(*) FROM events WHERE NOT processed")).isEqualTo("0");
    }

    @Test
    void replicasShareABacklogThroughAKillAndALostReplyAndCountEachRowOnce() throws Exception {
        tables.source("items", 30_000);
        tables.outbox("items");
        box.pg("INSERT INTO items_outbox (id) SELECT id FROM items WHERE id % 7 = 0 ORDER BY id DESC");
        box.ch("""
                CREATE TABLE items (%s) ENGINE = MergeTree ORDER BY id;
                CREATE MATERIALIZED VIEW counted ENGINE = SummingMergeTree ORDER BY state AS SELECT state, count() AS n FROM items GROUP BY state
                """.formatted(Tables.COLUMNS));
        box.jobs("jobs: {items: {kind: sync, from: items, chunk_time: 10s, columns: {note: gate(note)}}}");
        Proxy proxy = box.closing(new Proxy(Servers.CLICKHOUSE_PORT));
        box.set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(proxy.port()));
        Connection gate = tables.closeGate();
        Program first = box.start("run", "items");
        tables.awaitAtGate(2);
        Program second = box.start("run", "items");
        tables.awaitAtGate(4);

        first.kill();
        proxy.loseReplyTo("-insert-");
        gate.close();
        second.exited(0);

        assertThat(proxy.repliesLost()).isPositive();
        tables.assertEqual("items");
        assertThat(box.ch("SELECT sum(n) FROM counted")).isEqualTo("30000");
        assertThat(box.pg("SELECT count(*) FROM items_outbox")).isEqualTo("0");
    }

    @Test
    void planPrintsAnOutboxThatWorks() {
        box.pg("""
                CREATE SCHEMA sales;
                CREATE TABLE sales."Odd Orders" (shop text, "No" int, blob bytea, at timestamptz, body text, PRIMARY KEY (shop, "No", blob, at))
                """);
        box.jobs("jobs: {orders: {kind: sync, from: 'sales.\"Odd Orders\"', to: orders}}");
        assertThat(box.run("run", "orders").exited(2).err()).contains("has no outbox", "plan prints");

        JsonNode risks = box.succeed("plan", "orders", "--json").json().findValue("risks");
        String risk = risks.valueStream()
                .map(JsonNode::asText)
                .filter(text -> text.contains("CREATE TRIGGER"))
                .findAny()
                .orElseThrow();
        box.pg(risk.substring(risk.indexOf("CREATE TABLE")));
        box.pg("""
                INSERT INTO sales."Odd Orders" SELECT E'it''s "{a,b}" \\\\ ?', n, '\\x00ff', '2024-01-01 01:02:03.456789', repeat(n::text, 1000000)
                FROM generate_series(1, 3) n
                """);
        box.succeed("run", "orders");
        box.pg(
                "UPDATE sales.\"Odd Orders\" SET \"No\" = 4 WHERE \"No\" = 1; DELETE FROM sales.\"Odd Orders\" WHERE \"No\" = 2");
        box.succeed("run", "orders");

        assertThat(box.ch("SELECT No, left(body, 1), length(body) FROM orders FINAL ORDER BY No"))
                .isEqualTo("3|3|1000000\n4|1|1000000");
    }

    @Test
    void holdsWhileTheTargetHasTooManyParts() {
        tables.source("items", 3);
        tables.outbox("items");
        box.ch("CREATE TABLE items " + Tables.MARKED + " ORDER BY id;\nSYSTEM STOP MERGES items");
        for (int part = 0; part < 4; part++) {
            box.ch("INSERT INTO items (id) VALUES (1)");
        }
        box.jobs("jobs: {items: {kind: sync, from: items, max_parts: 3}}");
        Program run = box.start("run", "items");
        eventually(
                "it holds",
                () -> box.state("items").equals("running")
                        && box.pg("SELECT hold FROM tidemark.unit").contains("parts"));
        assertThat(box.pg("SELECT count(*) FROM items_outbox")).isEqualTo("3");

        box.ch("SYSTEM START MERGES items;\nOPTIMIZE TABLE items FINAL");
        run.exited(0);
        tables.assertEqual("items");
    }

    @Test
    void losesNoChangeUnnoticedAndVerifiesOnlyWhatBelongs() throws Exception {
        List.of("lazy", "stuck", "picked", "queued", "triggered", "keyless", "timed")
                .forEach(name -> tables.source(name, 3));
        List.of("triggered", "keyless").forEach(tables::outbox);
        box.pg("""
                CREATE TABLE lazy_outbox (id bigint PRIMARY KEY);
                INSERT INTO lazy_outbox SELECT id FROM lazy;
                CREATE TABLE stuck_outbox (id bigint PRIMARY KEY, sent boolean);
                CREATE FUNCTION lazily() RETURNS trigger LANGUAGE plpgsql AS
                    $$ BEGIN INSERT INTO public.stuck_outbox VALUES (NEW.id) ON CONFLICT (id) DO NOTHING; RETURN NULL; END $$;
                CREATE TRIGGER idle AFTER UPDATE ON stuck FOR EACH ROW EXECUTE FUNCTION lazily();
                CREATE TABLE picked_outbox AS SELECT 1::bigint AS id;
                CREATE TABLE queued_outbox AS SELECT id, false AS sent FROM queued;
                INSERT INTO queued (id, day) VALUES (8, '2024-01-01'), (9, '1850-01-01');
                ALTER TABLE keyless DROP CONSTRAINT keyless_pkey; ALTER TABLE keyless ALTER id DROP NOT NULL;
                CREATE VIEW timed_view AS SELECT nullif(id, 4) AS id, state, day, note, updated_at FROM timed
                """);
        box.jobs("""
                jobs:
                  lazy: {kind: sync, from: lazy}
                  stuck: {kind: sync, from: stuck, outbox: {table: stuck_outbox, processed: sent}}
                  picked: {kind: sync, from: picked}
                  queued: {kind: sync, from: queued, outbox: {table: queued_outbox, processed: sent}}
                  triggered: {kind: sync, from: triggered}
                  keyless: {kind: sync, from: keyless, key: id}
                  timed: {kind: sync, from: timed_view, key: id, changed_at: updated_at}
                """);
        Connection hidden = box.connection();
        Sandbox.query(hidden, """
                BEGIN; UPDATE lazy SET note = 'second' WHERE id = 1; DELETE FROM lazy WHERE id = 2;
                INSERT INTO lazy_outbox VALUES (1), (2) ON CONFLICT DO NOTHING""");
        assertThat(box.run("run", "lazy", "stuck", "picked", "queued", "triggered", "keyless", "timed")
                        .exited(2)
                        .err())
                .contains("the trigger idle leaves an event");

        box.pg("INSERT INTO keyless (id) VALUES (NULL), (5); INSERT INTO timed (id) VALUES (4)");
        Sandbox.query(hidden, "COMMIT");
        assertThat(box.pg("TABLE lazy_outbox")).isEmpty();
        box.run("run", "lazy", "keyless", "timed").exited(1);
        tables.assertEqual("lazy");
        assertThat(box.pg("SELECT name FROM tidemark.note WHERE name LIKE 'second_look%'"))
                .isEmpty();
        assertThat(rejects()).isEqualTo("(no key)|id\n(no key)|id");
        assertThat(box.ch("SELECT count() FROM keyless FINAL")).isEqualTo("4");

        box.ch("TRUNCATE TABLE queued;\nTRUNCATE TABLE triggered");
        Program repair = box.run("verify", "picked", "queued", "triggered", "timed", "--repair", "--json");
        assertThat(repair.err()).contains("picked_outbox keeps no events", "queued_outbox holds no event");
        assertThat(repair.out()).contains("(no key)").doesNotContain("\"8\"", "\"9\"");
        assertThat(box.ch("SELECT id FROM picked")).isEqualTo("1");
        assertThat(tables.inTarget("queued")).isEqualTo(tables.inSource("queued WHERE id <= 3"));
        tables.assertEqual("triggered");

        box.pg("DELETE FROM keyless WHERE id IS NULL");
        box.succeed("rejects", "keyless", "--retry");
        assertThat(box.pg("SELECT job FROM tidemark.reject")).isEqualTo("timed");
    }

    private String rejects() {
        return box.pg("SELECT key, column_name FROM tidemark.reject ORDER BY key");
    }
}
