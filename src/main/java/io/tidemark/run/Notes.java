package io.tidemark.run;

import java.util.Map;
import java.util.Optional;

/** Small facts that jobs keep in the ledger across runs, by job and name. {@link Step#remember} writes them. */
public interface Notes {
    /** A note of this name, with a text field {@code target}, is a row of {@code tidemark.backfills_in_progress}. */
    String BACKFILL_IN_PROGRESS = "backfill_in_progress";

    <T> Optional<T> find(String job, String name, Class<T> type);

    /** The notes of this name, by job. */
    <T> Map<String, T> all(String name, Class<T> type);

    /** Whether the ownership with this fencing number is still alive. */
    boolean isAlive(long fence);

    /** Removes a note outside a step, unless it has changed from the value that was read. */
    void forget(String job, String name, Object expected);

    /** As {@link Step#installation}. */
    String installation();
}
