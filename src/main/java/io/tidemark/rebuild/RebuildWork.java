package io.tidemark.rebuild;

import com.google.common.base.Splitter;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Design.Change;
import io.tidemark.rebuild.Progress.Purpose;
import io.tidemark.rebuild.Progress.Request;
import io.tidemark.run.Activity;
import io.tidemark.run.Definition;
import io.tidemark.run.FollowUp;
import io.tidemark.run.Notes;
import io.tidemark.run.Options;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** A run of a rebuild job: one unit, which holds the lock on the view's table. */
final class RebuildWork implements Work {
    private static final int QUICK_RETRIES = 3;

    private final ClickHouse clickHouse;
    private final Notes notes;
    private final Arrears arrears;
    private final Throttle throttle;
    private final RebuildSpec spec;
    private final String job;
    private final Options opened;
    private final TableName view;
    private final Set<String> locks;

    private Rebuild rebuild;
    private Optional<Step> lastStep = Optional.empty();

    RebuildWork(
            Definition<RebuildSpec> definition,
            ClickHouse clickHouse,
            Notes notes,
            Arrears arrears,
            Throttle throttle,
            Options opened) {
        this.clickHouse = clickHouse;
        this.notes = notes;
        this.arrears = arrears;
        this.throttle = throttle;
        this.spec = definition.spec();
        this.job = definition.name();
        this.opened = opened;
        this.view = clickHouse.table(spec.view());
        this.locks = Set.copyOf(List.of(
                view.toString(), Survey.targetOf(Survey.view(clickHouse, view)).toString()));
        this.rebuild = new Rebuild(clickHouse, spec, job, view);
    }

    @Override
    public List<Unit> units() {
        if (opened.has("promote")) {
            throw new Refusal("no rebuild of " + view + " is waiting to be promoted; start one with --no-swap");
        }
        Request request = request(opened);
        Blueprint blueprint = new Survey(clickHouse).withDownstream(view, request.change());
        if (!request.partitions().isEmpty() && (request.purpose() == Purpose.REVERT || blueprint.changes())) {
            throw new Refusal("--partition cannot go with a new definition or --revert, which apply to the whole view");
        }
        return List.of(Unit.named(RebuildJob.UNIT));
    }

    @Override
    public Set<String> locks() {
        return locks;
    }

    @Override
    public void released(String unit) {
        Rebuild left = rebuild;
        lastStep.ifPresent(step -> arrears.attempt(() -> left.clearUpIfOvertaken(step)));
        rebuild = new Rebuild(clickHouse, spec, job, view);
    }

    @Override
    public Outcome step(Step step) {
        lastStep = Optional.of(step);
        Progress progress = resume(step);
        Options options = step.options();
        boolean previewing = options.has("no_swap") && progress.request().purpose() != Purpose.MEND;
        if (progress.phase() == Phase.READY && previewing && !options.has("promote")) {
            return park(step, progress);
        }
        if (progress.phase() == Phase.DOWNSTREAM || progress.phase() == Phase.DONE) {
            return finish(step, progress);
        }
        Optional<Outcome> hold = progress.phase() == Phase.FILL ? throttle.hold(step) : Optional.empty();
        if (hold.isPresent()) {
            return hold.get();
        }
        try {
            Progress next = rebuild.next(step, progress);
            throttle.sent(
                    step,
                    Math.max(0, next.position().rows() - progress.position().rows()));
            return next.failures() > QUICK_RETRIES
                    ? new Outcome.Hold(
                            "slow inserts or mutations have spoiled " + next.failures() + " snapshots",
                            Duration.ofSeconds(10))
                    : Outcome.MORE;
        } catch (Pause pause) {
            return new Outcome.Hold(String.valueOf(pause.getMessage()), pause.length);
        } catch (Refusal | Fault e) {
            boolean lasting = !(e instanceof Fault fault && fault.mayPass());
            if (lasting && progress.isBeforeSwap() && !(previewing && progress.phase() == Phase.READY)) {
                discard(step, progress);
            }
            boolean bound = e instanceof Refusal && (options.has("revert") || options.has("partition"));
            throw bound ? new Refusal(e.getMessage() + " (the run keeps its flags until cancel or --again)") : e;
        }
    }

    /** A failed run may stand for long, and must not go on costing the writers meanwhile. */
    private void discard(Step step, Progress progress) {
        step.count(-progress.position().rows());
        step.advance(Progress.start(progress.request(), 0));
        step.save();
        rebuild.workshop(step).dropAll();
    }

    /** The cursor, or a fresh one if the options now ask for something else. */
    private Progress resume(Step step) {
        Progress stored = step.cursor(Progress.class).orElse(null);
        if (stored != null && (!stored.isBeforeSwap() || stored.request().purpose() == Purpose.MEND)) {
            return stored;
        }
        Request asked = request(step.options());
        if (stored == null) {
            return Progress.start(asked, 0);
        }
        Request begun = stored.request();
        if (step.options().has("promote") && asked.change().equals(Change.NONE)) {
            asked = asked.with(begun.change());
        }
        if (stored.phase() != Phase.CUT && !asked.equals(begun)) {
            throw new Refusal("the unfinished rebuild of " + view
                    + " began with another definition or other options; restore them, or start anew with --again");
        }
        return asked.equals(begun) ? stored : Progress.start(asked, 0);
    }

    private Request request(Options options) {
        List<String> partitions = options.get("partition")
                .map(Splitter.onPattern(",(?![^(]*\\))").trimResults().omitEmptyStrings()::splitToList)
                .orElse(List.of());
        if (!options.has("revert")) {
            return new Request(Purpose.REBUILD, spec.change(), partitions, Optional.empty(), List.of());
        }
        Kept kept = Kept.require(notes, view);
        return new Request(
                Purpose.REVERT, kept.design().asChange(), partitions, Optional.of(kept.baseline()), List.of());
    }

    private Outcome park(Step step, Progress progress) {
        TableName shadow =
                rebuild.site(step, progress).locate(progress.attempt().newUuid());
        String message = "%s; the new table is %s and is kept up to date; finish with --promote, or cancel"
                .formatted(progress.review().contrast(), shadow.sql());
        step.report(new Activity("ready", message, 1.0, progress.review()));
        return new Outcome.Park(message);
    }

    private Outcome finish(Step step, Progress progress) {
        List<TableName> downstream = progress.phase() == Phase.DONE
                ? List.of()
                : new Dataflow(clickHouse).viewsOn(Survey.targetOf(Survey.view(clickHouse, view)));
        if (!downstream.isEmpty()) {
            step.advance(progress.in(Phase.DONE));
            return new Outcome.Await(downstream.stream()
                    .map(next -> followUp(next, step.options()))
                    .toList());
        }
        Review review = progress.review();
        boolean whole = progress.request().partitions().isEmpty()
                && progress.attempt().touched().isEmpty();
        String summary = switch (progress.request().purpose()) {
            case REBUILD -> "rebuilt " + view + (whole ? "" : " in " + Review.named(review.rebuilt()));
            case REVERT -> "reverted " + view;
            case MEND ->
                "rebuilt " + view
                        + (review.spared().isEmpty()
                                ? ", and put right an insert that the swap had split"
                                : ", but an insert that the swap split may count twice or never in "
                                        + Review.named(review.spared()));
        };
        Set<String> spared = new TreeSet<>(review.spared());
        spared.addAll(progress.request().spared());
        step.report(Activity.of(
                "done",
                spared.isEmpty()
                        ? summary
                        : summary + "; kept as they were, because the source may not cover them: "
                                + Review.named(spared)));
        return Outcome.DONE;
    }

    private FollowUp followUp(TableName next, Options options) {
        Map<String, Object> keys = new TreeMap<>(Map.of("kind", RebuildKind.NAME, "view", next.sql()));
        spec.keepOld().ifPresent(span -> keys.put("keep_old", span.toSeconds() + "s"));
        spec.maxRemoved().ifPresent(limit -> keys.put("max_removed", limit.toString()));
        String name = next.database().equals(clickHouse.database()) ? next.table() : next.toString();
        return new FollowUp("rebuild:" + name, keys, options.passedOn());
    }
}
