package io.tidemark.transfer;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.postgres.Postgres;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * A place in the primary's WAL, up to which a sync may have delivered changes to a target. A standby that has replayed
 * less can show a backfill a row that the sync has already removed, and no event would remove it again.
 *
 * @param system tells the primary and its standbys from other servers
 * @param removes whether the sync removes the rows that the source deletes
 */
public record Delivered(String job, String target, String system, String position, boolean removes) {
    private static final String NOTE = "delivered:";
    /** The sync waits for a chunk that waits here, so the two take turns. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private static final Duration POLL = Duration.ofMillis(100);
    /** Aurora's replicas share the primary's storage, and it may have no such position. */
    private static final String POSITION = """
            SELECT system_identifier::text, pg_current_wal_insert_lsn()::text FROM pg_control_system()
            WHERE to_regproc('aurora_version') IS NULL
            """;

    private static final String BEHIND = """
            SELECT 1 FROM pg_control_system()
            WHERE pg_is_in_recovery() AND system_identifier::text = ? AND pg_last_wal_replay_lsn() < ?::pg_lsn
            """;

    /**
     * A sync calls this once it has read the changes, and before it asks which chunks a backfill has in hand.
     *
     * @param lane differs between the units that work at once, so that none overwrites a later position
     */
    public static void record(Step step, String job, int lane, Postgres postgres, Target target, boolean removes) {
        postgres.session(session -> session.first(
                        POSITION,
                        row -> new Delivered(
                                job, target.name().toString(), row.getString(1), row.getString(2), removes)))
                .ifPresent(delivered -> step.remember(NOTE + lane, delivered));
        step.save();
    }

    /** Empty once the server has every change that was delivered to the target before this call. */
    public static Optional<Outcome> awaitReplay(Step step, Postgres postgres, Target target) {
        Instant deadline = Instant.now().plus(PATIENCE);
        for (Delivered delivered : to(step, target)) {
            while (delivered.isAheadOf(postgres)) {
                if (step.stopping() || Instant.now().isAfter(deadline)) {
                    return Optional.of(new Outcome.Hold(
                            "the standby has not replayed what %s has delivered, up to %s"
                                    .formatted(delivered.job(), delivered.position()),
                            PATIENCE));
                }
                Uninterruptibles.sleepUninterruptibly(POLL);
            }
        }
        return Optional.empty();
    }

    static List<Delivered> to(Step step, Target target) {
        return step.notes().startingWith(NOTE, Delivered.class).stream()
                .filter(delivered -> delivered.target().equals(target.name().toString()))
                .toList();
    }

    private boolean isAheadOf(Postgres postgres) {
        return postgres.session(session -> session.first(BEHIND, _ -> true, system, position))
                .isPresent();
    }
}
