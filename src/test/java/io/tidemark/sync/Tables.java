package io.tidemark.sync;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Sandbox;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/** Tables of one shape, (id, state, day, note), and the ways in which the tests fill, stall and compare them. */
record Tables(Sandbox box) {
    static final String COLUMNS = "id UInt64, state String, day Date, note String";
    static final String MARKED =
            "(" + COLUMNS + ", version DateTime64(6), deleted Bool) ENGINE = ReplacingMergeTree(version, deleted)";

    void source(String name, int rows) {
        box.pg("""
                CREATE TABLE %1$s (id bigint PRIMARY KEY, state text DEFAULT 'open', day date DEFAULT '2024-01-01',
                                   note text DEFAULT 'first', updated_at timestamptz DEFAULT now());
                INSERT INTO %1$s (id) SELECT generate_series(1, %2$d)
                """.formatted(name, rows));
    }

    /** NAME_outbox, with an event for every row, and a trigger that adds one for every change. */
    void outbox(String name) {
        box.pg("""
                CREATE TABLE %1$s_outbox (event bigserial PRIMARY KEY, id bigint);
                CREATE FUNCTION %1$s_changed() RETURNS trigger LANGUAGE plpgsql AS
                    $$ BEGIN INSERT INTO %1$s_outbox (id) VALUES (coalesce(NEW.id, OLD.id)); RETURN NULL; END $$;
                CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW EXECUTE FUNCTION %1$s_changed();
                INSERT INTO %1$s_outbox (id) SELECT id FROM %1$s
                """.formatted(name));
    }

    /** Until the connection is closed, a job with {@code columns: {note: gate(note)}} stalls in the middle of its read. */
    Connection closeGate() throws SQLException {
        box.pg("""
                CREATE OR REPLACE FUNCTION gate(note text) RETURNS text LANGUAGE plpgsql AS
                    $$ BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN note; END $$
                """);
        Connection keeper = box.connection();
        Sandbox.query(keeper, "SELECT pg_advisory_lock(7)");
        return keeper;
    }

    void awaitAtGate(int readers) {
        eventually("reads stall", () -> Integer.parseInt(box.pg("""
                SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted
                  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                """)) >= readers);
    }

    String inSource(String rows) {
        return box.pg("SELECT id, state, day, note FROM " + rows + " ORDER BY id");
    }

    /** Partitions are merged one by one, as ClickHouse does in the background. */
    String inTarget(String name) {
        boolean plain = box.ch(
                        "SELECT engine FROM system.tables WHERE database = currentDatabase() AND name = '" + name + "'")
                .equals("MergeTree");
        return box.ch("SELECT id, state, day, note FROM " + name + (plain ? "" : " FINAL")
                + " ORDER BY id SETTINGS do_not_merge_across_partitions_select_final = 1");
    }

    void assertEqual(String name) {
        assertThat(inTarget(name)).as(name).isEqualTo(inSource(name));
    }

    String flags() {
        return box.pg("SELECT job, target FROM tidemark.backfills_in_progress ORDER BY job");
    }

    static String[] command(String verb, List<String> jobs) {
        return Stream.concat(Stream.of(verb), jobs.stream()).toArray(String[]::new);
    }
}
