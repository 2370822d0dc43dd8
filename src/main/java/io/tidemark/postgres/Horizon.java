package io.tidemark.postgres;

import io.tidemark.base.Refusal;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;

/**
 * How far a cursor over a time column may move. PostgreSQL assigns {@code now()} when a transaction starts and shows its
 * rows when it commits, so the cursor must not pass the start of a transaction that is still open.
 *
 * <p>Call these methods with a session that is in no transaction.
 */
public final class Horizon {
    /** Run this in a transaction of ours before it stamps rows, with {@code statement_timestamp()}, for a job to read. */
    public static final String DECLARE_WRITER = "SET LOCAL application_name = 'tidemark writer'";

    private static final int PREPARED_POLLS = 20;

    /** A transaction that has only read so far counts: it may yet write, with the time of its start. */
    private static final String OLDEST_START = """
            SELECT least(statement_timestamp(), min(xact_start)), coalesce(bool_or(state = 'disabled'), false),
                   pg_is_in_recovery(), pg_has_role('pg_read_all_stats', 'USAGE'), quote_ident(current_user)
            FROM pg_stat_activity
            WHERE datname = current_database() AND application_name <> 'tidemark'
              AND backend_type NOT IN ('autovacuum worker', 'parallel worker', 'walsender')
            """;

    private static final String PREPARED =
            "SELECT transaction::text FROM pg_prepared_xacts WHERE database = current_database()";

    private Horizon() {}

    /**
     * A time such that every row stamped by the server before it is visible to statements that start after this call.
     * Times that an application stamps need a margin on top. Refuses where open transactions cannot be seen.
     *
     * @return empty while a prepared transaction lingers, whose start the server does not tell: keep the last horizon
     */
    public static Optional<Instant> find(Session session) {
        // In this order, because a transaction is listed as prepared before it leaves its session.
        Instant oldest = oldestStart(session);
        return preparedTransactionsEnd(session) ? Optional.of(oldest) : Optional.empty();
    }

    /** Refuses what {@link #find} would. */
    public static void require(Session session) {
        oldestStart(session);
    }

    private static Instant oldestStart(Session session) {
        return session.list(OLDEST_START, row -> {
                    if (row.getBoolean(3)) {
                        throw new Refusal("changed_at cannot be followed on a standby, which does not show the open"
                                + " transactions of its primary; point TIDEMARK_POSTGRES_URL at the primary");
                    }
                    if (!row.getBoolean(4)) {
                        throw new Refusal("to follow changed_at without missing a slow commit, Tidemark must see other"
                                + " roles' open transactions; run: GRANT pg_read_all_stats TO " + row.getString(5));
                    }
                    if (row.getBoolean(2)) {
                        throw new Refusal("a session has track_activities off, which hides its open transaction and"
                                + " could hide a slow commit; turn track_activities on");
                    }
                    return row.getObject(1, OffsetDateTime.class).toInstant();
                })
                .getFirst();
    }

    /** Waits a moment for those that exist now, so that a steady stream of two-phase commits stalls nothing. */
    private static boolean preparedTransactionsEnd(Session session) {
        List<String> waiting = session.list(PREPARED, row -> row.getString(1));
        for (int poll = 0; poll < PREPARED_POLLS && !waiting.isEmpty(); poll++) {
            session.execute("SELECT pg_sleep(0.02)");
            waiting = session.list(PREPARED, row -> row.getString(1)).stream()
                    .filter(waiting::contains)
                    .toList();
        }
        return waiting.isEmpty();
    }
}
