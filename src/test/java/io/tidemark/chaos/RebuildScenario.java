package io.tidemark.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;

/** A summing view, which shows every insert that is missed or counted twice. */
final class RebuildScenario implements Scenario {
    private static final String INSERT =
            "INSERT INTO events SELECT rand(1) %% 100000, rand(2) %% 50, rand(3) %% 10 FROM numbers(%d)";

    private final Estate estate;
    private final Laps laps;

    RebuildScenario(Estate estate) {
        this.estate = estate;
        estate.ch("""
                CREATE TABLE events (id UInt64, author UInt32, n UInt32) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE sums (author UInt32, events UInt64, total UInt64) ENGINE = SummingMergeTree ORDER BY author;
                CREATE MATERIALIZED VIEW sums_mv TO sums AS SELECT author, count() AS events, sum(n) AS total FROM events GROUP BY author;
                """ + INSERT.formatted(50_000));
        laps = new Laps(
                estate,
                "rebuild",
                () -> estate.ch("INSERT INTO sums SELECT number, 7, 7 FROM numbers(50)"),
                this::compare);
    }

    private synchronized void write() {
        estate.ch(INSERT.formatted(20));
    }

    private synchronized void compare() {
        assertThat(estate.ch("SELECT author, sum(events), sum(total) FROM sums GROUP BY author ORDER BY author"))
                .as("the rebuilt view")
                .isEqualTo(estate.ch("SELECT author, count(), sum(n) FROM events GROUP BY author ORDER BY author"));

        // Each fails if merges are stopped.
        estate.ch("OPTIMIZE TABLE events FINAL;\nOPTIMIZE TABLE sums FINAL");
    }

    @Override
    public String jobs() {
        return "rebuild: {kind: rebuild, view: sums_mv, slice_rows: 10000, keep_old: 0s}";
    }

    @Override
    public List<Runnable> writers(Workers workers) {
        return List.of(() -> laps.drive(workers), this::write);
    }

    @Override
    public boolean isRight() {
        return laps.isRight() && leftOver().isEmpty();
    }

    private String leftOver() {
        return estate.ch("SELECT name FROM system.tables WHERE database = 'tidemark' OR name LIKE 'rebuild%'");
    }

    @Override
    public String toString() {
        return laps + ", leaving [" + leftOver() + "]";
    }
}
