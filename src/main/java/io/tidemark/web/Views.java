package io.tidemark.web;

import io.tidemark.run.Job;
import io.tidemark.run.State;
import io.tidemark.run.engine.Jobs;
import io.tidemark.run.engine.Status;
import io.tidemark.run.engine.Statuses;
import io.tidemark.web.Sweeps.Sweep;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/** Adds to each status what the dashboard and the alerts judge it by. */
@Singleton
class Views {
    private final Jobs jobs;
    private final Statuses statuses;

    Views(Jobs jobs, Statuses statuses) {
        this.jobs = jobs;
        this.statuses = statuses;
    }

    List<JobView> all(Sweep sweep) {
        return statuses.all(sweep::gaugesOf).stream()
                .map(status -> of(status, sweep))
                .toList();
    }

    JobView of(Status status, Sweep sweep) {
        boolean idle = status.state() == State.RUNNING && status.rate() == 0;
        return new JobView(
                status, overdue(status), idle && sweep.presence().abandoned().contains(status.job()));
    }

    /** Time since the first slot after the last success, so that one alert fits every schedule. */
    private Duration overdue(Status status) {
        Instant success = status.lastSuccess();
        if (success == null || status.nextRun() == null) {
            return Duration.ZERO;
        }
        Instant now = Instant.now();
        return jobs.find(status.job())
                .filter(job -> job.lifetime() == Job.Lifetime.REPEATED)
                .map(Job::definition)
                .flatMap(job -> job.schedule().map(schedule -> schedule.after(success, job.zone())))
                .filter(now::isAfter)
                .map(due -> Duration.between(due, now))
                .orElse(Duration.ZERO);
    }
}
