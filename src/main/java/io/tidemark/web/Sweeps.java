package io.tidemark.web;

import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Job;
import io.tidemark.run.engine.Attendance;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Threads;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What the ledger cannot tell, asked of the stores in the background: so an overview costs one query however many jobs
 * there are and however many people watch, and a store that hangs does not take it down.
 */
@Singleton
class Sweeps {
    /** The outage is why Redis or the ledger, which every job needs, did not answer. */
    record Sweep(
            Instant ended,
            Map<String, Map<String, Number>> gauges,
            Map<String, String> failures,
            Set<String> abandoned,
            @Nullable String outage) {
        private static final Sweep NONE = new Sweep(Instant.EPOCH, Map.of(), Map.of(), Set.of(), null);

        /** As {@link Job#gauges} answered. */
        Map<String, Number> gaugesOf(Job job) {
            String failure = failures.get(job.definition().name());
            if (failure != null) {
                throw Fault.passing(failure);
            }
            return gauges.getOrDefault(job.definition().name(), Map.of());
        }

        private boolean isOlderThan(Duration age) {
            return ended.plus(age).isBefore(Instant.now());
        }
    }

    private static final Duration RENEW_AFTER = Duration.ofSeconds(2);
    private static final Duration STALE_AFTER = Duration.ofSeconds(10);
    private static final Duration PATIENCE = Duration.ofSeconds(3);

    private final Jobs jobs;
    private final Attendance attendance;
    private final RedisStore redis;
    private final Threads threads;
    private CompletableFuture<Sweep> sweeping = CompletableFuture.completedFuture(Sweep.NONE);
    private volatile Sweep last = Sweep.NONE;

    Sweeps(Jobs jobs, Attendance attendance, RedisStore redis, Threads threads) {
        this.jobs = jobs;
        this.attendance = attendance;
        this.redis = redis;
        this.threads = threads;
    }

    /** At once for whoever keeps asking, and at most a few seconds old. */
    Sweep recent() {
        Sweep known = last;
        if (known.isOlderThan(STALE_AFTER)) {
            return fresh();
        }
        if (known.isOlderThan(RENEW_AFTER)) {
            var _ = renew();
        }
        return known;
    }

    /** An empty one if the stores are too slow. */
    Sweep fresh() {
        return renew().copy()
                .completeOnTimeout(Sweep.NONE, PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    private synchronized CompletableFuture<Sweep> renew() {
        if (sweeping.isDone()) {
            sweeping = threads.compute(() -> last = sweep());
        }
        return sweeping;
    }

    private Sweep sweep() {
        Set<String> abandoned;
        try {
            redis.ping();
            abandoned = attendance.abandoned();
        } catch (Fault | Refusal e) {
            return new Sweep(Instant.now(), Map.of(), Map.of(), Set.of(), Secrets.describe(e));
        }
        Map<String, Map<String, Number>> gauges = new HashMap<>();
        Map<String, String> failures = new HashMap<>();
        for (Job job : jobs.inFile()) {
            try {
                gauges.put(job.definition().name(), job.isMeasured() ? job.gauges() : Map.of());
            } catch (RuntimeException e) {
                failures.put(job.definition().name(), Secrets.describe(e));
            }
        }
        return new Sweep(Instant.now(), gauges, failures, abandoned, null);
    }
}
