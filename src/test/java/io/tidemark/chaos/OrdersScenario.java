package io.tidemark.chaos;

import io.tidemark.testing.Sandbox;
import java.sql.Connection;
import java.util.List;

/** One busy table, followed by a sync of each sort and by totals. Rows come, move, go and commit late. */
final class OrdersScenario implements Scenario {
    private static final String INSERT =
            "INSERT INTO orders (day, state, n) SELECT current_date - (random() * 20)::int, (random() * 3)::int, (random() * 1000)::int FROM generate_series(1, %d)";
    private static final String SOME = "(SELECT id FROM orders ORDER BY random() LIMIT %d FOR UPDATE SKIP LOCKED)";

    private final Estate estate;

    OrdersScenario(Estate estate) {
        this.estate = estate;
        estate.pg("""
                CREATE TABLE orders (id bigserial PRIMARY KEY, day date NOT NULL, state int NOT NULL, n int NOT NULL, changed timestamptz NOT NULL DEFAULT now());
                CREATE INDEX ON orders (changed);
                CREATE TABLE outbox (id bigserial PRIMARY KEY, order_id bigint NOT NULL);
                CREATE FUNCTION queue() RETURNS trigger LANGUAGE plpgsql AS
                    'BEGIN INSERT INTO outbox (order_id) VALUES (coalesce(NEW.id, OLD.id)); RETURN NULL; END';
                CREATE TRIGGER queue AFTER INSERT OR UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION queue();
                CREATE TABLE daily (day date, state int, n bigint, UNIQUE NULLS NOT DISTINCT (day, state));
                """ + INSERT.formatted(2_000));
        for (String target : List.of("by_outbox", "by_time")) {
            estate.ch("CREATE TABLE " + target
                    + " (id UInt64, state Int32, n Int32, version DateTime64(6, 'UTC'), deleted UInt8)"
                    + " ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (state, id)");
        }
    }

    @Override
    public String jobs() {
        return """
                outbox: {kind: sync, schedule: every 1s, from: orders, to: by_outbox, outbox: {table: outbox, key: order_id}}
                time: {kind: sync, schedule: every 2s, from: orders, to: by_time, changed_at: changed, deletes: reconcile, source_keeps: forever, max_removed: 100%}
                totals: {kind: totals, schedule: every 2s, from: orders, to: daily, day: day, changed_at: changed, source_keeps: forever, group_by: state, columns: {n: sum(n)}}""";
    }

    @Override
    public List<Runnable> writers(Workers workers) {
        return List.of(this::change, this::commitLate);
    }

    private void change() {
        estate.pg(INSERT.formatted(2));
        estate.pg(
                "UPDATE orders SET state = (state + 1) % 4, day = day - (random() < 0.2)::int, n = n + 1, changed = now() WHERE id IN "
                        + SOME.formatted(3));
        estate.pg("DELETE FROM orders WHERE id IN " + SOME.formatted(1));
    }

    private void commitLate() {
        estate.whileUp(() -> {
            try (Connection slow = estate.box.connection()) {
                return Sandbox.query(slow, "BEGIN; " + INSERT.formatted(2) + "; SELECT pg_sleep(1.2); COMMIT");
            }
        });
    }

    @Override
    public boolean isRight() {
        return differing().isEmpty();
    }

    private List<String> differing() {
        String rows = estate.pg("SELECT id, state, n FROM orders ORDER BY id");
        String totals = estate.pg("SELECT day, state, sum(n) FROM orders GROUP BY 1, 2 ORDER BY 1, 2");
        return List.of("by_outbox", "by_time", "daily").stream()
                .filter(target -> target.equals("daily")
                        ? !totals.equals(estate.pg("SELECT day, state, n FROM daily ORDER BY 1, 2"))
                        : !rows.equals(estate.ch("SELECT id, state, n FROM " + target + " FINAL ORDER BY id")))
                .toList();
    }

    @Override
    public String toString() {
        return "of the targets of " + estate.pg("SELECT count(*) FROM orders") + " orders, these differ: "
                + differing();
    }
}
