package io.tidemark.sync;

import com.google.common.collect.Comparators;
import java.time.Duration;
import java.time.Instant;

/** When work that can wait is next due, so that it takes a small share of the time however long it is. */
record Duty(Instant due) {
    static final Duty NOW = new Duty(Instant.EPOCH);

    private static final int REST_PER_WORK = 15;

    /** For work that began at this time and has just ended. */
    static Duty after(Instant began) {
        Instant now = Instant.now();
        return new Duty(now.plus(Duration.between(began, now).multipliedBy(REST_PER_WORK)));
    }

    Duty within(Duration longestRest) {
        return new Duty(Comparators.min(due, Instant.now().plus(longestRest)));
    }

    Duty notWithin(Duration shortestRest) {
        return new Duty(Comparators.max(due, Instant.now().plus(shortestRest)));
    }

    boolean hasCome() {
        return !due.isAfter(Instant.now());
    }
}
