package io.tidemark.chaos;

import java.util.List;

/** Into a plain MergeTree, which shows every row that is lost or doubled. */
final class BackfillScenario implements Scenario {
    private final Estate estate;
    private final Laps laps;

    BackfillScenario(Estate estate) {
        this.estate = estate;
        estate.pg("CREATE TABLE items (id bigserial PRIMARY KEY, n int NOT NULL, old boolean NOT NULL DEFAULT false)");
        estate.pg(
                "INSERT INTO items SELECT g * 3, g % 977, true FROM generate_series(1, 60000) g; ANALYZE items; SELECT setval('items_id_seq', 200000)");
        estate.ch("CREATE TABLE items (id UInt64, n Int32) ENGINE = MergeTree PARTITION BY n % 2 ORDER BY (n, id)");
        laps = new Laps(
                estate,
                "backfill",
                () -> estate.ch("TRUNCATE items"),
                Laps.equal(
                        "the backfill's target",
                        () -> estate.ch("SELECT count(), uniqExact(id), sum(id * n), "
                                + estate.pg(
                                        "SELECT count(*) FROM tidemark.backfills_in_progress WHERE job = 'backfill'")
                                + " FROM items"),
                        () -> estate.pg("SELECT count(*), count(*), sum(id * n), 0 FROM items WHERE old")));
    }

    @Override
    public String jobs() {
        return "backfill: {kind: backfill, from: items, where: old, max_rate: 8000}";
    }

    @Override
    public List<Runnable> writers(Workers workers) {
        return List.of(() -> laps.drive(workers), () -> estate.pg("INSERT INTO items (n) VALUES (1)"));
    }

    @Override
    public boolean isRight() {
        return laps.isRight();
    }

    @Override
    public String toString() {
        return laps.toString();
    }
}
