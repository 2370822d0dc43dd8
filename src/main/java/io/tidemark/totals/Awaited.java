package io.tidemark.totals;

import com.google.common.collect.RangeSet;
import io.tidemark.run.Step;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The changes that await the job's next run, and are therefore no drift. That excuse ends when the run is overdue, and
 * then only rows written during the check have it.
 *
 * @param since rows stamped from then on are awaited
 * @param watch if present, the days that its counters make suspect are awaited too
 */
record Awaited(Rollup rollup, Instant since, Optional<Watch> watch) {
    /** How often a job is taken to run if something else, such as a CronJob, starts it. */
    private static final Duration UNSCHEDULED = Duration.ofDays(1);

    private static final Duration GRACE = Duration.ofHours(1);

    /**
     * Call before the check. Counters excuse whole partitions, which suits a metric that must not cry wolf, but not an
     * operator who asks for proof.
     */
    static Awaited of(Rollup rollup, Backlog backlog, Step step) {
        Instant now = rollup.database().transaction(Survey::now);
        Optional<Watch> onTime = Watch.of(step.notes(), rollup.definition().name())
                .filter(watch -> now.minus(GRACE).isBefore(nextRun(rollup, watch)));
        return new Awaited(
                rollup,
                onTime.flatMap(_ -> backlog.settled()).orElse(now),
                onTime.filter(_ -> step.options().has("scheduled")));
    }

    private static Instant nextRun(Rollup rollup, Watch watch) {
        return rollup.definition()
                .schedule()
                .map(schedule -> schedule.after(watch.at(), rollup.days().zone()))
                .orElse(watch.at().plus(UNSCHEDULED));
    }

    /** Call after the check. */
    RangeSet<Instant> days() {
        Source source = rollup.source();
        return rollup.database().transaction(session -> {
            List<Span> spans = new ArrayList<>();
            source.daysWrittenSince(session, since)
                    .forEach(day -> spans.add(rollup.days().spanOf(day)));
            watch.ifPresent(last -> spans.addAll(Counters.read(session, source, rollup.spec())
                    .suspects(last.counters(), rollup.days().all())));
            return Span.set(spans);
        });
    }
}
