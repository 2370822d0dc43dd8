package io.tidemark.backfill;

import io.tidemark.base.Json;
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
import io.tidemark.transfer.PgSource;
import io.tidemark.transfer.Queued;
import io.tidemark.transfer.Repair;
import io.tidemark.transfer.Verification;
import io.tidemark.transfer.Writer;
import java.util.List;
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
        Backfill backfill = existing();
        Flag.refuseRepairWhileUp(step, definition.name());
        BackfillSpec spec = definition.spec();
        PgSource source = backfill.source(step);
        step.expect(backfill.estimate(spec.scope(step.runStarted()).condition()).rows());
        Repair.Rules rules =
                new Repair.Rules(spec.maxRemoved().orElse(RemovalLimit.DEFAULT), backfill.views(), spec.rebuildViews());
        return new Verification(step, definition.name(), backfill.target(), backfill.writer(), source, rules).run();
    }

    @Override
    public void retry(Step step, List<Reject> rejects) {
        Backfill backfill = existing();
        PgSource source = backfill.source(step);
        source.retry(backfill.writer(), source.retryKeyless(rejects));
    }

    private Backfill existing() {
        Backfill backfill = resolve();
        backfill.target().requireCreated();
        return backfill;
    }

    private Backfill resolve() {
        return Backfill.resolve(definition, postgres, clickHouse, redis);
    }
}
