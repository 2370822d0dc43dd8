package io.tidemark.totals;

import com.google.common.collect.Sets;
import io.tidemark.run.Activity;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A run: it adds what has changed, or the operator's window, to the backlog and works that off. */
final class TotalsWork implements Work {
    private static final Duration STEP = Duration.ofSeconds(1);

    /**
     * A run's cursor.
     *
     * @param window the last one that the run was given
     * @param reopened the days of its windows that are still to do
     */
    record Progress(Optional<Span> window, List<Span> reopened, Tally tally) {
        static final Progress START = new Progress(Optional.empty(), List.of(), Tally.NONE);
    }

    /** What an owner works with once it has begun. With no watch, it has not looked for changes. */
    private record Owner(Writer writer, Slicer slicer, Optional<Watch> watch) {}

    private final Rollup opened;
    private final Throttle throttle;
    private volatile @Nullable Owner owner;

    TotalsWork(Rollup rollup, Throttle throttle) {
        this.opened = rollup;
        this.throttle = throttle;
    }

    @Override
    public List<Unit> units() {
        return List.of(Unit.named("totals"));
    }

    /** However many days fail, the others go on. */
    @Override
    public long maxRejects() {
        return Long.MAX_VALUE;
    }

    @Override
    public Set<String> writes() {
        return Set.of(opened.target().sql());
    }

    @Override
    public void released(String unit) {
        owner = null;
    }

    @Override
    public Outcome step(Step step) {
        Owner current = owner;
        if (current == null || newWindow(step).isPresent()) {
            current = begin(step);
            step.save();
            owner = current;
            return workOff(current, step);
        }
        // Only what outlasts one step is a load worth holding back; an ordinary refresh stays on time.
        Optional<Outcome> hold = throttle.hold(step);
        return hold.isPresent() ? hold.get() : workOff(current, step);
    }

    /** Another process may give the run a window at any time. */
    private Optional<Span> newWindow(Step step) {
        Optional<Span> last = step.cursor(Progress.class).flatMap(Progress::window);
        return opened.days().window(step.options()).filter(window -> !last.equals(Optional.of(window)));
    }

    /** A run that is resumed looks for changes again, so that it ends as current as a new one would. */
    private Owner begin(Step step) {
        Writer writer = Writer.open(opened, step);
        Rollup rollup = writer.rollup();
        String job = rollup.definition().name();
        Backlog backlog = Backlog.of(step.notes(), job);
        Optional<Watch> last = Watch.of(step.notes(), job);
        if (rollup.database().statement(rollup.target()::isEmpty)) {
            last = Optional.empty();
            backlog = backlog.refilling();
        }

        Progress progress = step.cursor(Progress.class).orElse(Progress.START);
        Optional<Span> window = newWindow(step);
        if (window.isPresent()) {
            List<Span> reopened = new ArrayList<>(progress.reopened());
            reopened.add(window.get());
            step.advance(new Progress(window, Span.merge(reopened), progress.tally()));
            if (last.filter(watch -> watch.isFor(rollup)).isEmpty()) {
                Watch.forget(step, job);
            }
            backlog.plus(List.of(window.get())).stage(step);
            return new Owner(writer, Slicer.of(rollup), Optional.empty());
        }

        Survey survey = Survey.take(rollup, last);
        Counters counters = survey.watch().counters();
        List<Span> due = new ArrayList<>(survey.due());
        backlog.setAside().forEach(label -> due.add(rollup.days().spanOf(Days.parse(label))));
        if (survey.everything()) {
            backlog = backlog.cleared();
            step.expect(counters.rowsAtMost(due));
        }
        survey.watch().stage(step);
        Slicer slicer = new Slicer(rollup, counters);
        backlog.plus(slicer.bridge(due)).stage(step);
        Rejects.checkDayless(rollup, step);
        return new Owner(writer, slicer, Optional.of(survey.watch()));
    }

    private Outcome workOff(Owner owner, Step step) {
        Rollup rollup = owner.writer().rollup();
        Backlog before = Backlog.of(step.notes(), rollup.definition().name());
        Progress progress = step.cursor(Progress.class).orElse(Progress.START);
        boolean removing = before.pending().isEmpty();
        if (removing) {
            rollup.checkRemoval(before.removals(), step.options());
        }
        Sweep.Action write = owner.writer().together(step, new Rules(before.filling(), progress.reopened(), removing));
        long deadline = System.nanoTime() + STEP.toNanos();
        Sweep.Result result = new Sweep(rollup, owner.slicer(), write)
                .over(
                        removing ? before.withheld() : before.pending(),
                        () -> step.stopping() || System.nanoTime() - deadline > 0);

        Backlog after = before.after(result, rollup.days());
        Sets.difference(before.setAside(), after.setAside()).forEach(step::resolve);
        Rejects.stage(rollup, result.days(), step);
        (after.isEmpty() ? owner.watch().map(after::finished).orElse(after) : after).stage(step);

        if (after.isEmpty()) {
            Edits.mark(rollup, step);
        }
        Tally tally = progress.tally().plus(result.days());
        List<Span> finished = Span.subtract(result.done(), after.withheld());
        step.advance(new Progress(progress.window(), Span.subtract(progress.reopened(), finished), tally));
        step.count(tally.sourceRows() - progress.tally().sourceRows());
        String message = tally.summary(rollup.spec().unit()) + throttle.caveats();
        step.report(new Activity(before.filling() ? "filling" : "refreshing", message, null, tally));
        return after.isEmpty() ? Outcome.DONE : Outcome.MORE;
    }
}
