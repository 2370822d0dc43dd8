package io.tidemark.rebuild;

import com.google.common.collect.Sets;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Comparison.Drift;
import io.tidemark.rebuild.Design.Change;
import io.tidemark.rebuild.Progress.Request;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import org.jboss.logging.Logger;

/** Verifies a view by the first half of a rebuild, and repairs the partitions that differ by the second. */
record Audit(ClickHouse clickHouse, RebuildSpec spec, String job, Step step) {
    /** Lets any process drop the objects of a verification whose owner has died. */
    record Underway(String prefix, long fence) {}

    private static final Logger LOG = Logger.getLogger(Audit.class);
    private static final String NOTE = "view_being_verified";
    private static final Progress START = Progress.start(Request.WHOLE, 0);

    static void tidy(ClickHouse clickHouse, Notes notes) {
        notes.all(NOTE, Underway.class).forEach((job, underway) -> {
            if (!notes.isAlive(underway.fence())) {
                Workshop workshop = new Workshop(clickHouse, underway.prefix(), underway.fence());
                workshop.dropAll();
                notes.forget(job, NOTE, underway);
            }
        });
    }

    Verdict verify(TableName view) {
        tidy(clickHouse, step.notes());
        boolean repair = step.options().has("repair");
        if (repair) {
            new Survey(clickHouse).withDownstream(view, Change.NONE);
        }
        Verdict verdict = with(view, rebuild -> compare(rebuild, repair));
        if (verdict.repaired() > 0) {
            rebuildDownstream(view);
        }
        return verdict;
    }

    private Verdict compare(Rebuild rebuild, boolean repair) {
        Progress filled = rebuild.until(step, START, progress -> progress.phase() == Phase.REVIEW);
        Attempt attempt = filled.attempt();
        Site site = rebuild.site(step, filled);
        new Fill(site, attempt).collect(filled.position());
        NavigableSet<String> doubtful = new Coverage(site, attempt).doubtful();
        Set<String> given = site.parts(attempt.history()).partitions();
        NavigableSet<String> unjudged = new TreeSet<>(Sets.difference(doubtful, given));
        NavigableSet<String> covered = site.parts(attempt.before()).partitions();
        covered.addAll(given);
        covered.removeAll(unjudged);

        Comparison comparison = new Comparison(site, attempt);
        Comparison.Result result = comparison.compare(covered);
        List<Drift> drifts = new ArrayList<>();
        Set<String> repairable = new TreeSet<>();
        long repaired = 0;
        for (Drift drift : result.drifts()) {
            if (doubtful.contains(drift.partitionId()) && comparison.isAtStake(drift)) {
                drifts.add(drift.onlyMissing());
                unjudged.add(drift.partitionId());
            } else {
                drifts.add(drift);
                repairable.add(drift.partitionId());
                repaired += repair ? drift.keys() : 0;
            }
        }
        if (!unjudged.isEmpty()) {
            LOG.warnf(
                    "%s: the source may no longer cover these partitions, so rows that it lacks there are no difference: %s",
                    job, Review.named(unjudged));
        }
        if (repaired > 0) {
            Review review = new Review(repairable, List.of(), comparison.loss(repairable), "");
            rebuild.until(step, filled.reviewed(review), progress -> progress.phase() == Phase.CLEAN);
        }
        return new Verdict(
                result.compared(),
                drifts.stream().mapToLong(Drift::keys).sum(),
                repaired,
                drifts.stream()
                        .flatMap(drift -> drift.examples().stream())
                        .limit(Verdict.LISTED)
                        .toList());
    }

    private void rebuildDownstream(TableName view) {
        for (TableName next : new Dataflow(clickHouse).viewsOn(Survey.targetOf(Survey.view(clickHouse, view)))) {
            with(next, rebuild -> rebuild.until(step, START, progress -> progress.phase() == Phase.CLEAN));
            rebuildDownstream(next);
        }
    }

    private <T> T with(TableName view, Function<Rebuild, T> task) {
        Rebuild rebuild = new Rebuild(clickHouse, spec, job, view);
        Workshop workshop = rebuild.workshop(step);
        step.remember(NOTE, new Underway(workshop.prefix(), workshop.fence()));
        step.save();
        try {
            return task.apply(rebuild);
        } catch (Pause e) {
            throw Fault.passing("the verification was stopped before its end");
        } finally {
            workshop.dropAll();
            step.forget(job, NOTE);
            step.save();
        }
    }
}
