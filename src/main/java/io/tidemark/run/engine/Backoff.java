package io.tidemark.run.engine;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ThreadLocalRandom;

/** The pauses after faults that follow one another. */
final class Backoff {
    private static final long FIRST_MILLIS = 200;
    private static final long LONGEST_MILLIS = 10_000;
    private static final Duration PATIENCE = Duration.ofMinutes(3);

    private final Instant first = Instant.now();
    private int faults;

    synchronized Duration next() {
        long millis = Math.min(LONGEST_MILLIS, FIRST_MILLIS << Math.min(faults++, 10));
        return Duration.ofMillis(ThreadLocalRandom.current().nextLong(millis / 2, millis + 1));
    }

    /** Whether a command should give up. {@code serve} never does. */
    synchronized boolean isExhausted() {
        return faults >= 5 && first.plus(PATIENCE).isBefore(Instant.now());
    }
}
