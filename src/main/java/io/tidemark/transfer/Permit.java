package io.tidemark.transfer;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;

/**
 * The ledger cannot fence ClickHouse, so every write carries a permit: a time, by ClickHouse's clock, after which it
 * refuses to begin. The permit is stored, under the unit's fencing number, before the write is sent, and forgotten with
 * the step that sent it. Whoever finds one waits until it has expired and its write has ended.
 */
record Permit(String queryId, long fence, long expiresMillis) {
    private static final Duration TERM = Duration.ofSeconds(5);
    /** An insert that is killed may have reached the table and not its views, so it first gets time to finish. */
    private static final Duration GRACE = Duration.ofSeconds(10);

    private static final Duration POLL = Duration.ofMillis(100);
    private static final String NOTE = "insert:";
    private static final String NOW = "toUnixTimestamp64Milli(now64())";
    private static final String EXPIRED = "the permit of this insert has expired";
    private static final String THROWN_BY_THE_QUERY = "395";

    /** Saves the step. */
    static Permit issue(ClickHouse clickHouse, Step step) {
        String id = "tidemark-%s-insert-%d-%s".formatted(step.installation(), step.fence(), UUID.randomUUID());
        Permit permit = new Permit(id, step.fence(), now(clickHouse) + TERM.toMillis());
        step.remember(NOTE + step.unit(), permit);
        step.save();
        return permit;
    }

    static Optional<Permit> of(Notes notes, String job, String unit) {
        return notes.find(job, NOTE + unit, Permit.class);
    }

    static void forget(Step step, String job) {
        step.forget(job, NOTE + step.unit());
    }

    /** A condition that fails its statement after this time. */
    static String throwsAfter(Object millis) {
        return "NOT throwIf(%s > %s, '%s')".formatted(NOW, millis, EXPIRED);
    }

    /** A condition that holds until the permit expires. */
    String whileValid() {
        return NOW + " <= " + expiresMillis;
    }

    boolean hasExpired(ClickHouse clickHouse) {
        return now(clickHouse) > expiresMillis;
    }

    static Fault expired() {
        return Fault.passing("ClickHouse: " + EXPIRED);
    }

    /** The fault as it is, or as one that may pass if an expired permit caused it. */
    static Fault explain(Fault fault) {
        return fault.code().equals(THROWN_BY_THE_QUERY)
                        && String.valueOf(fault.getMessage()).contains(EXPIRED)
                ? expired()
                : fault;
    }

    /** Returns once its write can land no more. */
    void awaitEnd(ClickHouse clickHouse) {
        String running = "SELECT count() FROM system.processes WHERE query_id = " + ChSql.literal(queryId);
        for (long now = now(clickHouse); now <= expiresMillis; now = now(clickHouse)) {
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(expiresMillis - now + 1));
        }
        for (long polls = GRACE.dividedBy(POLL); polls > 0 && clickHouse.number(running) > 0; polls--) {
            Uninterruptibles.sleepUninterruptibly(POLL);
        }
        clickHouse.end(queryId);
    }

    private static long now(ClickHouse clickHouse) {
        return clickHouse.number("SELECT " + NOW);
    }
}
