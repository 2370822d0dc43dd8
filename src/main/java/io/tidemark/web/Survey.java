package io.tidemark.web;

import io.tidemark.run.engine.Threads;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A question to a store, and its last answer. A store that hangs has it waiting once, however often it is asked. */
final class Survey<T> {
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    /** Longer than between scrapes, so that an answer which came too late for one serves the next. */
    private static final Duration USEFUL_FOR = Duration.ofMinutes(2);

    private final Threads threads;
    private final Supplier<T> question;
    private CompletableFuture<Void> asking = CompletableFuture.allOf();
    private CompletableFuture<Void> waiting = asking;
    private Instant answered = Instant.EPOCH;
    private @Nullable T answer;

    Survey(Threads threads, Supplier<T> question) {
        this.threads = threads;
        this.question = question;
    }

    /** Asks, unless it is asking already. The future ends with the answer, or when that is overdue. */
    synchronized CompletableFuture<Void> renew() {
        if (asking.isDone()) {
            asking = threads.start(() -> record(question.get()));
            waiting = asking.copy().completeOnTimeout(null, PATIENCE.toMillis(), TimeUnit.MILLISECONDS);
        }
        return waiting;
    }

    synchronized boolean isOlderThan(Duration age) {
        return !answered.plus(age).isAfter(Instant.now());
    }

    synchronized Optional<T> answer() {
        return isOlderThan(USEFUL_FOR) ? Optional.empty() : Optional.ofNullable(answer);
    }

    private synchronized void record(T latest) {
        answer = latest;
        answered = Instant.now();
    }
}
