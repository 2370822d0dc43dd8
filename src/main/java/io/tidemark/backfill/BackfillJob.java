package io.tidemark.backfill;

import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.base.Store;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.Plan;
import io.tidemark.run.Reject;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.run.Work;
import io.tidemark.transfer.Flag;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.PgSource;
import io.tidemark.transfer.Queued;
import io.tidemark.transfer.Repair;
import io.tidemark.transfer.Verification;
import io.tidemark.transfer.Writer;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;

record BackfillJob(Definition<BackfillSpec> definition, Postgres postgres, ClickHouse clickHouse, RedisStore redis)
        implements Job {

    @Override
    public List<Store> stores() {
        return List.of(postgres, clickHouse);
    }

    @Override
    public Lifetime lifetime() {
        return Lifetime.ONCE;
    }

    @Override
    public String identity() {
        BackfillSpec spec = definition.spec();
        return Json.write(List.of(
                spec.from(),
                spec.key(),
                spec.where(),
                spec.since(),
                spec.to(),
                new TreeMap<>(spec.columns()),
                spec.via()));
    }

    @Override
    public Plan plan() {
        return BackfillPlan.of(resolve());
    }

    @Override
    public Work open(Options options) {
        return new BackfillWork(resolve());
    }

    @Override
    public void rollBack(Step step) {
        Writer.abandon(clickHouse, definition.name(), step);
    }

    @Override
    public void cancelled(Step step) {
        Flag.lower(step, definition.name());
        Queued.forget(step, definition.name());
    }

    @Override
    public Verdict verify(Step step) {
        Backfill backfill = settled(step, step.options().has("repair"));
        BackfillSpec spec = definition.spec();
        PgSource source = backfill.source(step);
        step.expect(backfill.estimate(spec.scope(step.runStarted()).condition()).rows());
        Optional<Repair> repair = step.options()
                .get("repair")
                .map(_ -> new Repair(
                        step,
                        definition.name(),
                        backfill.target(),
                        backfill.writer(),
                        source,
                        new Repair.Rules(
                                spec.maxRemoved().orElse(RemovalLimit.DEFAULT),
                                backfill.views(),
                                spec.rebuildViews())));
        return new Verification(step, backfill.target(), source, repair).run();
    }

    @Override
    public void retry(Step step, List<Reject> rejects) {
        Backfill backfill = settled(step, false);
        PgSource source = backfill.source(step);
        source.retry(backfill.writer(), source.retryKeyless(rejects));
    }

    private Backfill settled(Step step, boolean repairing) {
        Backfill backfill = resolve();
        if (NewTable.isProposed(backfill.target().table())) {
            throw new Refusal("ClickHouse has no table " + backfill.target().name() + " yet; run the job first");
        }
        if (repairing && Flag.isUp(step, definition.name())) {
            throw new Refusal(
                    "the backfill is not finished, and would send the repaired rows again; run it to its end, or cancel it");
        }
        return backfill;
    }

    private Backfill resolve() {
        return Backfill.resolve(definition, postgres, clickHouse, redis);
    }
}
