package io.tidemark.totals;

import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.run.Verdict.Difference;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Recomputes every day and names those whose stored totals differ. */
record Verification(Rollup rollup, Step step) {
    /** How often a job is taken to run if something else, such as a CronJob, starts it. */
    private static final Duration UNSCHEDULED = Duration.ofDays(1);

    Verdict verdict() {
        Backlog backlog = Backlog.of(step.notes(), rollup.definition().name());
        Instant excusedSince = excusedSince(backlog);
        Rules rules = new Rules(isFilling(rollup, backlog), List.of(), true);
        Slicer slicer = Slicer.of(rollup);
        List<Day> days = new Sweep(rollup, slicer, (slice, timeout) -> rollup.compare(slice, rules, timeout))
                .complete(List.of(rollup.days().all()), step);
        List<Day> differing = withoutBusy(
                days.stream().filter(day -> day.isWritten() || day.isSetAside()).toList(), excusedSince);
        return new Verdict(
                days.stream().mapToLong(Day::sourceRows).sum(),
                differing.size(),
                step.options().has("repair") ? repair(differing, slicer, rules) : 0,
                differing.stream().limit(Verdict.LISTED).map(this::difference).toList());
    }

    /** As the next run would find. */
    static boolean isFilling(Rollup rollup, Backlog backlog) {
        return backlog.filling()
                || !rollup.target().exists()
                || rollup.database().transaction(rollup.target()::isEmpty);
    }

    /**
     * Rows stamped since the last run await the next one, and are no drift. That excuse ends when the next run is
     * overdue, and then only rows written during this check have it.
     */
    private Instant excusedSince(Backlog backlog) {
        Instant now = rollup.database().transaction(Survey::now);
        Optional<Instant> overdue = Watch.of(step.notes(), rollup.definition().name())
                .map(watch -> rollup.definition()
                        .schedule()
                        .map(schedule ->
                                schedule.after(watch.at(), rollup.definition().zone()))
                        .orElse(watch.at().plus(UNSCHEDULED))
                        .plus(Duration.ofHours(1)));
        return backlog.settled()
                .filter(_ -> overdue.filter(now::isBefore).isPresent())
                .orElse(now);
    }

    private List<Day> withoutBusy(List<Day> differing, Instant since) {
        if (differing.isEmpty()) {
            return differing;
        }
        Set<Instant> busy = Set.copyOf(
                rollup.database().transaction(session -> rollup.source().daysWrittenSince(session, since)));
        // No run will mend a day that is closed or fails.
        return differing.stream()
                .filter(day -> day.isSetAside() || !busy.contains(day.key()))
                .toList();
    }

    private long repair(List<Day> differing, Slicer slicer, Rules rules) {
        List<Day> open = differing.stream().filter(Day::isWritten).toList();
        if (open.isEmpty()) {
            return 0;
        }
        rollup.checkRemoval(open.stream().mapToLong(Day::removals).sum(), step.options());
        Writer writer = Writer.open(rollup, step);
        List<Span> spans = Span.merge(
                open.stream().map(day -> rollup.days().spanOf(day.key())).toList());
        Set<Instant> unmended = new Sweep(writer.rollup(), slicer, writer.alone(step, rules))
                .complete(spans, step).stream()
                        .filter(Day::isSetAside)
                        .map(Day::key)
                        .collect(Collectors.toSet());
        return open.stream().filter(day -> !unmended.contains(day.key())).count();
    }

    private Difference difference(Day day) {
        String label = rollup.days().label(day.key());
        if (day.fate() == Day.Fate.RESTAMPED) {
            return new Difference(Verdict.Type.CHANGED, label, List.of(Target.SOURCE_UPDATED_AT));
        }
        Verdict.Type type = !day.columns().isEmpty() || day.freshTotals() == day.storedTotals()
                ? Verdict.Type.CHANGED
                : day.freshTotals() > day.storedTotals() ? Verdict.Type.MISSING : Verdict.Type.STRAY;
        return new Difference(type, label, day.columns());
    }
}
