package io.tidemark.totals;

import com.google.common.collect.RangeSet;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * The days that a job still owes. It is stored with the {@link Watch} that found them, and outlives runs.
 *
 * @param withheld days that would lose groups; they come last, once {@code removals} is known to be allowed
 * @param setAside the labels of the days that are rejects
 * @param filling from finding the target empty or new until every day has been totalled
 * @param settled the horizon of the last run that finished
 */
record Backlog(
        List<Span> pending,
        List<Span> withheld,
        long removals,
        Set<String> setAside,
        boolean filling,
        Optional<Instant> settled) {

    private static final String NOTE = "totals_backlog";

    static Backlog of(Notes notes, String job) {
        return notes.find(job, NOTE, Backlog.class)
                .orElse(new Backlog(List.of(), List.of(), 0, Set.of(), true, Optional.empty()));
    }

    void stage(Step step) {
        step.remember(NOTE, this);
    }

    boolean isEmpty() {
        return pending.isEmpty() && withheld.isEmpty();
    }

    /** Withheld days that were about to be written are counted anew, as the source may have been restored. */
    Backlog plus(List<Span> spans) {
        List<Span> all = new ArrayList<>(pending);
        all.addAll(spans);
        if (!pending.isEmpty()) {
            return new Backlog(Span.merge(all), withheld, removals, setAside, filling, settled);
        }
        all.addAll(withheld);
        return new Backlog(Span.merge(all), List.of(), 0, setAside, filling, settled);
    }

    /** Owes no days, since all are about to be recomputed. */
    Backlog cleared() {
        return new Backlog(List.of(), List.of(), 0, setAside, filling, settled);
    }

    Backlog refilling() {
        return new Backlog(pending, withheld, removals, setAside, true, settled);
    }

    /** After a sweep over the pending days, or over the withheld ones if none was pending. */
    Backlog after(Sweep.Result result, Days days) {
        RangeSet<Instant> done = Span.set(result.done());
        SortedSet<String> aside = new TreeSet<>(setAside);
        aside.removeIf(label -> done.contains(Days.parse(label)));
        result.days().stream().filter(Day::isSetAside).forEach(day -> aside.add(days.label(day.key())));
        if (pending.isEmpty()) {
            return new Backlog(List.of(), result.left(), 0, aside, filling, settled);
        }
        RangeSet<Instant> counted = Span.set(withheld);
        List<Span> held = new ArrayList<>(withheld);
        long total = removals;
        for (Day day : result.days()) {
            if (day.fate() == Day.Fate.WITHHELD && !counted.contains(day.key())) {
                held.add(days.spanOf(day.key()));
                total += day.removals();
            }
        }
        return new Backlog(result.left(), Span.merge(held), total, aside, filling, settled);
    }

    Backlog finished(Watch watch) {
        return new Backlog(pending, withheld, removals, setAside, false, watch.horizon());
    }
}
