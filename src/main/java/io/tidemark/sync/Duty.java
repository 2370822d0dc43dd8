package io.tidemark.sync;

import com.google.common.collect.Comparators;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * When work that can wait is next due, so that it takes a small share of the time however long it is. Its cost is that
 * of the quickest of its last turns, since one in which a store or this process stalled says nothing about the work.
 *
 * @param millis what the last turns took, the latest first
 */
record Duty(Instant due, List<Long> millis) {
    static final Duty NOW = new Duty(Instant.EPOCH, List.of(0L));

    private static final int REST_PER_WORK = 15;
    private static final int TURNS = 3;

    /** After a turn that began at this time and has just ended. */
    Duty after(Instant began) {
        Instant now = Instant.now();
        long took = Duration.between(began, now).toMillis();
        List<Long> last =
                Stream.concat(Stream.of(took), millis.stream()).limit(TURNS).toList();
        return new Duty(now.plusMillis(Math.max(took, Collections.min(last) * REST_PER_WORK)), last);
    }

    Duty within(Duration longestRest) {
        return new Duty(Comparators.min(due, Instant.now().plus(longestRest)), millis);
    }

    Duty notWithin(Duration shortestRest) {
        return new Duty(Comparators.max(due, Instant.now().plus(shortestRest)), millis);
    }

    boolean hasCome() {
        return !due.isAfter(Instant.now());
    }
}
