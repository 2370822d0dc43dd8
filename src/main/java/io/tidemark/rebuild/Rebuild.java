package io.tidemark.rebuild;

import com.google.common.base.Splitter;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Durations;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Design.Change;
import io.tidemark.rebuild.Fill.Position;
import io.tidemark.rebuild.Progress.Purpose;
import io.tidemark.rebuild.Progress.Request;
import io.tidemark.run.Activity;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Step;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Takes one view from phase to phase. Each phase can be repeated from the cursor that it started with. */
final class Rebuild {
    private static final Duration WORTH_REPORTING = Duration.ofSeconds(1);

    /** A note of the fencing number up to which all of a unit's objects are of no more use. */
    private static final String CLEARED = "cleared:";

    private final ClickHouse clickHouse;
    private final RebuildSpec spec;
    private final String job;
    private final TableName view;

    private @Nullable Blueprint surveyed;
    /** The last step was this owner's and ended well, so no earlier statement can still act. */
    private boolean undisturbed;

    Rebuild(ClickHouse clickHouse, RebuildSpec spec, String job, TableName view) {
        this.clickHouse = clickHouse;
        this.spec = spec;
        this.job = job;
        this.view = view;
    }

    Workshop workshop(Step step) {
        return Workshop.of(clickHouse, view, step.installation() + job + step.unit(), step.fence());
    }

    /** An owner that stalled may have made objects after its successor cleared up, and only it can know. */
    void clearUpIfOvertaken(Step step) {
        if (step.notes().find(job, CLEARED + step.unit(), Long.class).orElse(0L) > step.fence()) {
            workshop(step).dropAll();
        }
    }

    /** Takes one step, and stages the rows that it finished. */
    Progress next(Step step, Progress progress) {
        Workshop workshop = workshop(step);
        step.report(activity(progress));
        step.save();
        if (!undisturbed || progress.phase() == Phase.FILL) {
            workshop.endStatements();
            workshop.dropScratch(progress.position().staged());
        }
        undisturbed = false;
        Progress next = switch (progress.phase()) {
            case CUT -> cut(step, progress);
            case FILL -> fill(site(step, progress), progress);
            case REVIEW -> review(site(step, progress), progress);
            case ASSEMBLE -> assemble(site(step, progress), progress);
            case READY -> ready(step, progress);
            case SWAP ->
                new Swap(site(step, progress), progress.attempt()).exchange()
                        ? progress.in(Phase.CHECK)
                        : progress.anew();
            case CHECK -> check(site(step, progress), progress);
            case CLEAN -> {
                step.remember(CLEARED + step.unit(), step.fence());
                step.save();
                workshop.dropAll();
                yield progress.in(Phase.DOWNSTREAM);
            }
            case DOWNSTREAM, DONE -> progress.in(Phase.DONE);
        };
        step.count(next.position().rows() - progress.position().rows());
        step.advance(next);
        undisturbed = true;
        return next;
    }

    /** Takes steps outside the runner's loop, sitting out their pauses, until the goal is reached. */
    Progress until(Step step, Progress from, Predicate<Progress> goal) {
        Progress progress = from;
        while (!goal.test(progress)) {
            try {
                progress = next(step, progress);
            } catch (Pause pause) {
                Uninterruptibles.sleepUninterruptibly(pause.length);
            }
            if (step.stopping()) {
                throw Pause.toStop();
            }
        }
        return progress;
    }

    /** Whether the view or its table is no longer what it was, so that stopping now would leave it wrong. */
    boolean mustFinish(Progress progress) {
        if (progress.phase() != Phase.SWAP) {
            return progress.phase() == Phase.CHECK || progress.request().purpose() == Purpose.MEND;
        }
        return Swap.liveUuid(clickHouse, view).equals(progress.attempt().newUuid())
                || !Survey.selectOf(clickHouse, view)
                        .equals(progress.attempt().was().select());
    }

    Site site(Step step, Progress progress) {
        if (surveyed == null) {
            surveyed = new Survey(clickHouse).blueprint(view, progress.request().change());
        }
        Inserts inserts = new Inserts(clickHouse, surveyed.entrances(), (insert, waited) -> {
            if (step.stopping()) {
                throw Pause.toStop();
            }
            if (waited.compareTo(WORTH_REPORTING) > 0) {
                step.report(Activity.of(
                        activity(progress).phase(),
                        "waiting for the insert %s to end, %s so far".formatted(insert, Durations.format(waited))));
                step.save();
            }
        });
        return new Site(spec, job, surveyed, workshop(step), inserts, step);
    }

    private Progress cut(Step step, Progress progress) {
        surveyed = null;
        StoppedMerges.tidy(clickHouse, step.notes());
        Site site = site(step, progress);
        Request request = progress.request();
        Attempt attempt = new Cut(site)
                .make(
                        progress.failures(),
                        request.baseline().map(Baseline::tables).orElse(List.of()))
                .orElse(null);
        if (attempt == null) {
            return Progress.start(request, progress.failures() + 1);
        }
        if (request.baseline().isPresent() && request.baseline().get().restore(site, attempt)) {
            return beginFill(site, progress, attempt, true, "1");
        }
        if (request.purpose() == Purpose.REVERT && !site.blueprint().changes()) {
            throw Kept.require(step.notes(), view).cannotCatchUp();
        }
        // A sync names the partitions of the source in which it has replaced or removed rows.
        Optional<String> resent = step.options().get("source_partitions").filter(_ -> request.equals(Request.WHOLE));
        if (resent.isEmpty() && request.partitions().isEmpty()) {
            return beginFill(site, progress, attempt, false, "1");
        }
        Lineage lineage = new Lineage(site);
        Parts old = site.parts(attempt.before());
        Set<String> touched = resent.map(ids -> lineage.fedBy(Splitter.on(',').splitToList(ids), old.partitions()))
                .orElse(Set.of());
        String wanted = lineage.filterFor(resent.isPresent() ? touched : request.partitions(), old);
        return beginFill(site, progress, attempt.narrowedTo(touched), false, wanted);
    }

    private Progress beginFill(Site site, Progress progress, Attempt attempt, boolean restoring, String wanted) {
        TableName input = attempt.input(restoring);
        long rows = restoring ? site.parts(input).rows() : attempt.rows();
        site.step().expect(rows);
        Reading reading = restoring ? Reading.RAW : Reading.of(site, input);
        Slicer slicer = Slicer.choose(clickHouse, site.blueprint(), input, reading, wanted);
        return progress.filling(attempt, Position.first(slicer, restoring, rows));
    }

    private Progress fill(Site site, Progress progress) {
        if (isOutdated(site.blueprint(), progress.attempt())) {
            return progress.anew();
        }
        return progress.filling(progress.attempt(), new Fill(site, progress.attempt()).advance(progress.position()));
    }

    private Progress review(Site site, Progress progress) {
        if (isOutdated(site.blueprint(), progress.attempt())) {
            return progress.anew();
        }
        new Fill(site, progress.attempt()).collect(progress.position());
        return progress.reviewed(
                progress.position().restoring()
                        ? Review.ofRestored(site, progress.attempt())
                        : Review.of(site, progress.attempt(), progress.request()));
    }

    private Progress assemble(Site site, Progress progress) {
        Attempt attempt = progress.attempt();
        if (isOutdated(site.blueprint(), attempt)) {
            return progress.anew();
        }
        Set<String> rebuilt = progress.review().rebuilt();
        TableName shadow = site.locate(attempt.newUuid());

        new Fill(site, attempt).compact();
        Map<TableName, Predicate<String>> shares = Map.of(
                attempt.history(),
                rebuilt::contains,
                attempt.before(),
                partition -> !rebuilt.contains(partition) && !site.blueprint().changesTable());
        if (!site.blueprint().target().isIdempotent()) {
            site.workshop()
                    .createStill(attempt.assembled(), site.blueprint().wanted().table());
            shares.forEach((table, chosen) -> site.workshop().copy(table, attempt.assembled(), chosen));
        }
        shares.forEach((table, chosen) -> site.workshop().move(table, shadow, chosen));
        if (site.blueprint().target().isOrdered()) {
            new Replay(site, attempt).settle(0);
        }
        return progress.in(Phase.READY);
    }

    private Progress ready(Step step, Progress progress) {
        surveyed = null;
        Site site = site(step, progress);
        if (isOutdated(site.blueprint(), progress.attempt())) {
            return progress.anew();
        }
        var loss = progress.review().loss();
        spec.maxRemoved()
                .orElse(RemovalLimit.DEFAULT)
                .check(site.blueprint().old().name().toString(), loss.removed(), loss.rows(), step.options());
        return progress.swapping(Inserts.now(clickHouse));
    }

    private Progress check(Site site, Progress progress) {
        Attempt attempt = progress.attempt();
        Optional<Set<String>> damage = new Swap(site, attempt).damage(progress.swapped());
        boolean mending = progress.request().purpose() == Purpose.MEND;
        if (!mending) {
            Kept.keep(site, attempt, progress.review().rebuilt());
        }
        if (damage.isEmpty()) {
            return progress.in(Phase.CLEAN);
        }
        return Progress.start(
                new Request(
                        Purpose.MEND,
                        Change.NONE,
                        List.copyOf(damage.get()),
                        Optional.of(Baseline.of(attempt, attempt.assembled(), attempt.snapshot())),
                        mending
                                ? progress.request().spared()
                                : progress.review().spared()),
                0);
    }

    /**
     * Whether someone has changed the view or its tables since the cut, or the server has restarted, which lets the
     * snapshots merge and may have cut inserts short between two views.
     */
    private boolean isOutdated(Blueprint blueprint, Attempt attempt) {
        ChTable source = blueprint.source();
        return !blueprint.current().equals(attempt.was())
                || !source.uuid().equals(attempt.sourceUuid())
                || !blueprint.old().uuid().equals(attempt.oldUuid())
                || Inserts.serverRestartedSince(clickHouse, attempt.began());
    }

    private static Activity activity(Progress progress) {
        String message = switch (progress.phase()) {
            case CUT ->
                progress.failures() == 0
                        ? "taking a snapshot of the source"
                        : "taking a snapshot with merges stopped; merges or slow inserts spoiled "
                                + progress.failures();
            case FILL -> "recomputing the history";
            case REVIEW -> "comparing old and new";
            case ASSEMBLE -> "joining the history to the rows that arrived since";
            case READY, SWAP -> "swapping the tables";
            case CHECK -> "looking for an insert that the swap split";
            case CLEAN -> "dropping temporary tables";
            case DOWNSTREAM, DONE -> "rebuilding the views further down";
        };
        return Activity.of(progress.phase().toString(), message);
    }
}
