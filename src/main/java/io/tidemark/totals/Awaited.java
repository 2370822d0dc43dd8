package io.tidemark.totals;

import com.google.common.collect.RangeSet;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.run.Step;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The changes that await the job's next run, and are therefore no drift. That excuse ends when the run is overdue, and
 * then only rows written during the check have it.
 *
 * @param started when the check began
 * @param counters as they were then
 */
record Awaited(Rollup rollup, Step step, Optional<Watch> watch, Backlog backlog, Instant started, Counters counters) {
    /** How often a job is taken to run if something else, such as a CronJob, starts it. */
    private static final Duration UNSCHEDULED = Duration.ofDays(1);

    private static final Duration GRACE = Duration.ofHours(1);
    private static final Duration POLL = Duration.ofMillis(200);

    /** Call before the check. */
    static Awaited of(Rollup rollup, Step step) {
        String job = rollup.definition().name();
        // In this order, so that what a run has just found is either new to the watch or in the backlog.
        Optional<Watch> watch = Watch.of(step.notes(), job);
        Backlog backlog = Backlog.of(step.notes(), job);
        return new Awaited(
                rollup, step, watch, backlog, rollup.database().statement(Survey::now), Counters.read(rollup));
    }

    /** Those of the differing days that no awaited change explains. Call after the check. */
    List<Day> unexplained(List<Day> differing) {
        if (differing.isEmpty()) {
            return differing;
        }
        Instant since = backlog.settled().filter(_ -> isOnTime()).orElse(started);
        Set<Instant> stamped = Set.copyOf(
                rollup.database().statement(session -> rollup.source().daysWrittenSince(session, since)));
        List<Day> rest =
                differing.stream().filter(day -> !stamped.contains(day.key())).toList();
        if (rest.isEmpty() || watch.isEmpty()) {
            return rest;
        }
        Set<Instant> edited = Set.copyOf(Edits.days(rollup, step.notes()));
        Predicate<Day> excusable = day -> !edited.contains(day.key());
        Publication publication = new Publication(rollup.database(), started, isLenient());
        while (true) {
            // Asked first, so that the counters which are read next are complete if it says so.
            boolean pending = rest.stream().anyMatch(excusable) && !step.stopping() && publication.isPending();
            rest = rest.stream()
                    .filter(excusable.and(counted(watch.get())).negate())
                    .toList();
            if (!pending) {
                return rest;
            }
            Uninterruptibles.sleepUninterruptibly(POLL);
        }
    }

    /**
     * The days that a delete or a move may explain, which counters show only by the partition. A metric must not cry
     * wolf, so all that the next run will recompute is excused. For an operator who asks for proof, only what is being
     * written right now is.
     */
    private Predicate<Day> counted(Watch last) {
        Counters now = Counters.read(rollup);
        if (isLenient()) {
            List<Span> due = new ArrayList<>(backlog.pending());
            due.addAll(now.suspects(last.counters(), rollup.days().all()));
            RangeSet<Instant> days = Span.set(due);
            return day -> days.contains(day.key());
        }
        RangeSet<Instant> days = Span.set(now.beingWritten(counters, last.counters()));
        // Rows that leave a day add no group to it, unless they leave another table that the query reads.
        boolean joined = rollup.source().roots().size() > 1;
        return day -> days.contains(day.key()) && (joined || day.freshTotals() <= day.storedTotals());
    }

    private boolean isLenient() {
        return step.options().has("scheduled") && isOnTime();
    }

    private boolean isOnTime() {
        return watch.filter(last -> started.minus(GRACE).isBefore(nextRun(last)))
                .isPresent();
    }

    private Instant nextRun(Watch last) {
        return rollup.definition()
                .schedule()
                .map(schedule -> schedule.after(last.at(), rollup.days().zone()))
                .orElse(last.at().plus(UNSCHEDULED));
    }
}
