package io.tidemark.rebuild;

import com.google.common.base.Splitter;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Durations;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Design.Change;
import io.tidemark.rebuild.Fill.Position;
import io.tidemark.rebuild.Progress.Mark;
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
        workshop.endStatements();
        workshop.dropScratch(progress.position().staged());
        Progress next = switch (progress.phase()) {
            case CUT -> cut(step, progress);
            case FILL -> fill(site(step, progress), progress);
            case REVIEW -> review(site(step, progress), progress);
            case ASSEMBLE -> assemble(site(step, progress), progress);
            case READY -> ready(step, progress);
            case SWAP ->
                new Swap(site(step, progress), progress.attempt()).exchange()
                        ? progress.in(Phase.CHECK)
                        : Progress.start(progress.request(), 0);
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
        Cut cut = new Cut(site);
        Attempt attempt = cut.make(progress.failures()).orElse(null);
        if (attempt == null) {
            return Progress.start(progress.request(), progress.failures() + 1);
        }
        boolean restored = false;
        if (progress.request().purpose() == Purpose.REVERT) {
            Kept kept = Kept.require(step.notes(), view);
            restored = kept.canCatchUp(site.blueprint(), cut.sourceParts());
            if (restored) {
                attempt = cut.keepOnlyAfter(kept.lastBlock().orElseThrow(), attempt);
                site.workshop().link(kept.table(), attempt.history());
            }
        }
        step.expect(attempt.rows());
        List<String> chosen = progress.request().partitions();
        if (progress.request().equals(Request.WHOLE)) {
            attempt = attempt.narrowedTo(touched(site, attempt));
            chosen = List.copyOf(attempt.touched().keySet());
        }
        String wanted = chosen.isEmpty() ? "1" : new Coverage(site, attempt).filterFor(chosen);
        return progress.filling(
                attempt,
                Position.first(Slicer.choose(clickHouse, site.blueprint(), attempt.snapshot(), wanted), restored));
    }

    /** A sync names the partitions of the source in which it has replaced or removed rows. */
    private Map<String, String> touched(Site site, Attempt attempt) {
        Blueprint blueprint = site.blueprint();
        return site.step()
                .options()
                .get("source_partitions")
                .map(ids -> new Lineage(blueprint, Survey.describe(clickHouse, blueprint.storedSelect()))
                        .fedBy(
                                Splitter.on(',').splitToList(ids),
                                site.parts(attempt.before()).partitions()))
                .orElse(Map.of());
    }

    private Progress fill(Site site, Progress progress) {
        if (isOutdated(site.blueprint(), progress.attempt())) {
            return Progress.start(progress.request(), 0);
        }
        return progress.filling(progress.attempt(), new Fill(site, progress.attempt()).advance(progress.position()));
    }

    private Progress review(Site site, Progress progress) {
        if (isOutdated(site.blueprint(), progress.attempt())) {
            return Progress.start(progress.request(), 0);
        }
        new Fill(site, progress.attempt()).collect(progress.position());
        return progress.reviewed(
                progress.position().restoring()
                        ? Review.ofRestored(site, progress.attempt())
                        : Review.of(site, progress.attempt(), progress.request().partitions()));
    }

    private Progress assemble(Site site, Progress progress) {
        Attempt attempt = progress.attempt();
        if (isOutdated(site.blueprint(), attempt)) {
            return Progress.start(progress.request(), 0);
        }
        Set<String> rebuilt = progress.review().rebuilt();
        TableName shadow = site.locate(attempt.newUuid());

        new Fill(site, attempt).compact();
        site.workshop().move(attempt.history(), shadow, rebuilt::contains);
        if (!site.blueprint().changesTable()) {
            site.workshop().move(attempt.before(), shadow, partition -> !rebuilt.contains(partition));
        }
        if (site.blueprint().target().isOrdered()) {
            new Replay(site, attempt).settle(0);
        }
        return progress.in(Phase.READY);
    }

    private Progress ready(Step step, Progress progress) {
        surveyed = null;
        Site site = site(step, progress);
        if (isOutdated(site.blueprint(), progress.attempt())) {
            return Progress.start(progress.request(), 0);
        }
        var loss = progress.review().loss();
        spec.maxRemoved()
                .orElse(RemovalLimit.DEFAULT)
                .check(site.blueprint().old().name().toString(), loss.removed(), loss.rows(), step.options());
        return progress.swapping(new Mark(
                Inserts.now(clickHouse),
                site.parts(site.blueprint().source().name()).lastBlock()));
    }

    private Progress check(Site site, Progress progress) {
        Optional<Set<String>> damage = new Swap(site, progress.attempt()).damage(progress.mark());
        if (progress.request().purpose() != Purpose.MEND) {
            Kept.keep(site, progress.attempt(), progress.mark().lastBlock());
        }
        return damage.map(partitions ->
                        Progress.start(new Request(Purpose.MEND, Change.NONE, List.copyOf(partitions)), 0))
                .orElse(progress.in(Phase.CLEAN));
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
