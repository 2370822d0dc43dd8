package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.base.Store;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Notes;
import io.tidemark.run.Options;
import io.tidemark.run.Plan;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.run.Verdict;
import io.tidemark.run.Work;
import java.util.List;
import org.jboss.logging.Logger;

record RebuildJob(
        Definition<RebuildSpec> definition, ClickHouse clickHouse, RedisStore redis, Notes notes, Arrears arrears)
        implements Job {
    static final String UNIT = "rebuild";

    private static final Logger LOG = Logger.getLogger(RebuildJob.class);

    @Override
    public List<Store> stores() {
        return List.of(clickHouse);
    }

    @Override
    public Lifetime lifetime() {
        return Lifetime.REPEATED;
    }

    /** The cursor holds the new definition, so that {@code --promote} need not repeat it. */
    @Override
    public String identity() {
        return view().toString();
    }

    @Override
    public List<String> options() {
        return List.of("no_swap", "promote", "revert", "partition", "source_partitions");
    }

    @Override
    public Plan plan() {
        return new RebuildPlan(clickHouse, definition.spec(), view()).describe();
    }

    @Override
    public Work open(Options options) {
        return new RebuildWork(
                definition,
                clickHouse,
                notes,
                arrears,
                new Throttle(redis, definition.spec().maxRate(), List.of()),
                options);
    }

    @Override
    public void rollBack(Step step) {
        Rebuild rebuild = new Rebuild(clickHouse, definition.spec(), definition.name(), view());
        Workshop workshop = rebuild.workshop(step);
        StoppedMerges.tidy(clickHouse, step.notes());
        workshop.endStatements();
        Progress progress = step.cursor(Progress.class).orElse(null);
        try {
            if (progress != null) {
                workshop.dropScratch(progress.position().staged());
                if (rebuild.mustFinish(progress)) {
                    rebuild.until(step, progress, reached -> reached.phase().compareTo(Phase.CLEAN) >= 0);
                }
            }
        } catch (Refusal e) {
            LOG.warnf("%s: the swap that had begun could not be finished: %s", definition.name(), e.getMessage());
        }
        workshop.dropAll();
    }

    @Override
    public Verdict verify(Step step) {
        return new Audit(clickHouse, definition.spec(), definition.name(), step).verify(view());
    }

    private TableName view() {
        return clickHouse.table(definition.spec().view());
    }
}
