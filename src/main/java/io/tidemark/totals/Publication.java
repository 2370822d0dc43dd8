package io.tidemark.totals;

import java.time.Duration;
import java.time.Instant;

/**
 * Whether {@link Counters} may still lack writes that a check has seen. A session publishes its counts as it goes idle
 * or ends. If it did so less than a second before, it waits for the next such moment, or for ten seconds.
 */
final class Publication {
    private static final Duration SHORTEST_GAP = Duration.ofSeconds(1);
    private static final Duration LONGEST_DELAY = Duration.ofSeconds(11);

    /** The sessions that have run a statement since one time, and have not gone idle since another. */
    private static final String PENDING = """
            SELECT FROM pg_stat_activity
            WHERE datname = current_database() AND application_name NOT IN ('tidemark', 'tidemark writer')
              AND backend_type NOT IN ('autovacuum worker', 'parallel worker', 'walsender')
              AND (state = 'active' OR state_change > '%s') AND NOT (state = 'idle' AND state_change > '%s')
              AND statement_timestamp() < '%s' LIMIT 1""";

    private final Database database;
    private final String sql;

    /**
     * Call when the check has ended.
     *
     * @param earlierToo writes that were made before the check started count too
     */
    Publication(Database database, Instant started, boolean earlierToo) {
        this.database = database;
        Instant ended = database.statement(Survey::now);
        sql = PENDING.formatted(
                earlierToo ? started.minus(LONGEST_DELAY) : started,
                ended.plus(SHORTEST_GAP),
                ended.plus(LONGEST_DELAY));
    }

    boolean isPending() {
        return !database.statement(session -> session.list(sql, _ -> true)).isEmpty();
    }
}
