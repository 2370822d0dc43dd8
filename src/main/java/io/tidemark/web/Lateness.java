package io.tidemark.web;

import io.tidemark.run.Job;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Status;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** How far a scheduled job is behind its schedule, so that one alert fits every schedule. */
@Singleton
class Lateness {
    private final Jobs jobs;

    Lateness(Jobs jobs) {
        this.jobs = jobs;
    }

    /** Time since the first slot after the last success. Empty where no slot is expected, or none has succeeded. */
    Optional<Duration> of(Status status) {
        Instant success = status.lastSuccess();
        if (success == null || status.nextRun() == null) {
            return Optional.empty();
        }
        Instant now = Instant.now();
        return jobs.find(status.job())
                .filter(job -> job.lifetime() == Job.Lifetime.REPEATED)
                .map(Job::definition)
                .flatMap(job -> job.schedule().map(schedule -> schedule.after(success, job.zone())))
                .map(due -> due.isBefore(now) ? Duration.between(due, now) : Duration.ZERO);
    }
}
