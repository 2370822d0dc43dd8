package io.tidemark.run;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Small facts that jobs keep in the ledger across runs, by job and name. {@link Step#remember} writes them. */
public interface Notes {
    /** A note of this name, with a text field {@code target}, is a row of {@code tidemark.backfills_in_progress}. */
    String BACKFILL_IN_PROGRESS = "backfill_in_progress";

    /** An unfinished unit that has had an owner. {@code working} says that a live owner may be in a step on it. */
    record Claim(String unit, long fence, @Nullable String cursor, boolean working) {}

    <T> Optional<T> find(String job, String name, Class<T> type);

    /** The notes of this name, by job. */
    <T> Map<String, T> all(String name, Class<T> type);

    /** The notes of all jobs whose names begin in this way. */
    <T> List<T> startingWith(String prefix, Class<T> type);

    /** Whether the ownership with this fencing number is still alive. */
    boolean isAlive(long fence);

    /** Those of the job's latest run. */
    List<Claim> claims(String job);

    /** Whether a job that this one has launched is still to be seen to its end. */
    boolean hasLaunches(String job);

    /** Removes a note outside a step, unless it has changed from the value that was read. */
    void forget(String job, String name, Object expected);

    /** As {@link Step#installation}. */
    String installation();
}
