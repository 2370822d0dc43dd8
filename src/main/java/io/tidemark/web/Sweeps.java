package io.tidemark.web;

import com.google.common.collect.Iterables;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Job;
import io.tidemark.run.engine.Attendance;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Threads;
import jakarta.enterprise.context.ApplicationScoped;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the ledger cannot tell, asked of the stores in the background: so an overview costs one query however many jobs
 * there are and however many people watch, and a store that hangs takes down neither it nor other kinds' figures.
 */
@ApplicationScoped // so it is made on first use, once the job file has been read
class Sweeps {
    record Sweep(Presence presence, Map<String, Reading> readings) {
        /** As {@link Job#gauges} answered; empty if it has not. */
        Map<String, Number> gaugesOf(Job job) {
            Reading reading = readings.getOrDefault(job.definition().name(), Reading.NONE);
            if (reading.failure() != null) {
                throw Fault.passing(reading.failure());
            }
            return reading.gauges();
        }
    }

    /** The outage is why Redis or the ledger, which every job needs, did not answer. */
    record Presence(Set<String> abandoned, @Nullable String outage) {}

    record Reading(Map<String, Number> gauges, @Nullable String failure) {
        private static final Reading NONE = new Reading(Map.of(), null);
    }

    private static final Duration RENEW_AFTER = Duration.ofSeconds(2);
    private static final Duration STALE_AFTER = Duration.ofSeconds(10);

    private final Survey<Presence> presence;
    private final List<Survey<Map<String, Reading>>> kinds;

    Sweeps(Jobs jobs, Attendance attendance, RedisStore redis, Threads threads) {
        presence = new Survey<>(threads, () -> presence(redis, attendance));
        kinds = jobs.inFile().stream()
                .collect(Collectors.groupingBy(job -> job.definition().kind()))
                .values()
                .stream()
                .map(ofKind -> new Survey<>(threads, () -> readings(ofKind)))
                .toList();
    }

    /** At once for whoever keeps asking. */
    Sweep recent() {
        return sweep(RENEW_AFTER, STALE_AFTER);
    }

    /** Where a store is slow, its figures are the last that it gave. */
    Sweep fresh() {
        return sweep(Duration.ZERO, Duration.ZERO);
    }

    private Sweep sweep(Duration renewAfter, Duration waitAfter) {
        List<CompletableFuture<Void>> awaited = new ArrayList<>();
        for (Survey<?> survey : Iterables.concat(List.of(presence), kinds)) {
            if (survey.isOlderThan(waitAfter)) {
                awaited.add(survey.renew());
            } else if (survey.isOlderThan(renewAfter)) {
                var _ = survey.renew();
            }
        }
        awaited.forEach(CompletableFuture::join);
        Map<String, Reading> readings = new HashMap<>();
        kinds.forEach(kind -> kind.answer().ifPresent(readings::putAll));
        return new Sweep(presence.answer().orElse(new Presence(Set.of(), null)), readings);
    }

    private static Presence presence(RedisStore redis, Attendance attendance) {
        try {
            redis.ping();
            return new Presence(attendance.abandoned(), null);
        } catch (Fault | Refusal e) {
            return new Presence(Set.of(), Secrets.describe(e));
        }
    }

    private static Map<String, Reading> readings(List<Job> jobs) {
        return jobs.stream().collect(Collectors.toMap(job -> job.definition().name(), Sweeps::reading));
    }

    private static Reading reading(Job job) {
        try {
            return job.isMeasured() ? new Reading(job.gauges(), null) : Reading.NONE;
        } catch (RuntimeException e) {
            return new Reading(Map.of(), Secrets.describe(e));
        }
    }
}
