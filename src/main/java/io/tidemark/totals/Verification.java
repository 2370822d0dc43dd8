package io.tidemark.totals;

import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.run.Verdict.Difference;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Recomputes every day and names those whose stored totals differ. */
record Verification(Rollup rollup, Step step) {
    Verdict verdict() {
        Awaited awaited = Awaited.of(rollup, step);
        Rules rules = new Rules(isFilling(rollup, awaited.backlog()), List.of(), true);
        Slicer slicer = new Slicer(rollup, awaited.counters());
        List<Day> days = new Sweep(rollup, slicer, (slice, timeout) -> rollup.compare(slice, rules, timeout))
                .complete(List.of(rollup.days().all()), step);
        List<Day> differing = drift(days, awaited);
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
                || rollup.database().statement(rollup.target()::isEmpty);
    }

    /** No run will mend a day that is closed or fails, so only a waiver excuses it. */
    private List<Day> drift(List<Day> days, Awaited awaited) {
        List<Day> drift = new ArrayList<>(Rejects.unwaived(rollup, days, step));
        drift.addAll(awaited.unexplained(days.stream().filter(Day::isWritten).toList()));
        drift.sort(Comparator.comparing(Day::key));
        return drift;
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
