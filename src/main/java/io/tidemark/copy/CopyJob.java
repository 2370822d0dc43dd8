package io.tidemark.copy;

import io.tidemark.base.Json;
import io.tidemark.base.Store;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.mongo.Mongo;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.Plan;
import io.tidemark.run.Reject;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Report;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.run.Work;
import io.tidemark.transfer.Flag;
import io.tidemark.transfer.Repair;
import io.tidemark.transfer.Verification;
import io.tidemark.transfer.Writer;
import java.util.List;
import java.util.TreeMap;

/** Copies MongoDB collections into a ClickHouse table, each document once. */
public final class CopyJob implements Job {
    private final Definition<CopySpec> definition;
    private final CopySpec spec;
    private final Mongo mongo;
    private final ClickHouse clickHouse;
    private final RedisStore redis;

    CopyJob(Definition<CopySpec> definition, Mongo mongo, ClickHouse clickHouse, RedisStore redis) {
        this.definition = definition;
        this.mongo = mongo;
        this.clickHouse = clickHouse;
        this.redis = redis;
        spec = definition.spec();
    }

    /** Needs only MongoDB. */
    public Indexes indexes() {
        return new Indexes(spec.from().find(mongo), spec.sortKey());
    }

    @Override
    public Definition<CopySpec> definition() {
        return definition;
    }

    @Override
    public List<Store> stores() {
        return List.of(mongo, clickHouse);
    }

    @Override
    public Lifetime lifetime() {
        return Lifetime.ONCE;
    }

    @Override
    public String identity() {
        return Json.write(List.of(spec.from(), spec.sortKey(), spec.to(), new TreeMap<>(spec.columns())));
    }

    @Override
    public Plan plan() {
        return CopyPlan.of(resolve());
    }

    @Override
    public Work open(Options options) {
        return new CopyWork(definition.name(), resolve(), this::resolve);
    }

    @Override
    public void rollBack(Step step) {
        Writer.abandon(clickHouse, definition.name(), step);
    }

    @Override
    public void cancelled(Step step) {
        Flag.lower(step, definition.name());
    }

    @Override
    public Report dryRun(Step step) {
        Copy copy = resolve();
        copy.checkStart();
        indexes().build(step);
        return DryRun.of(copy, step);
    }

    @Override
    public Verdict verify(Step step) {
        Copy copy = existing();
        Flag.refuseRepairWhileUp(step, definition.name());
        MongoSource source = new MongoSource(copy, step);
        step.expect(copy.documents().collections().stream()
                .mapToLong(collection -> collection.size().documents())
                .sum());
        Repair.Rules rules =
                new Repair.Rules(spec.maxRemoved().orElse(RemovalLimit.DEFAULT), copy.views(), spec.rebuildViews());
        return new Verification(step, definition.name(), copy.target(), copy.writer(), source, rules).run();
    }

    @Override
    public void retry(Step step, List<Reject> rejects) {
        new MongoSource(existing(), step).retry(rejects);
    }

    private Copy existing() {
        Copy copy = resolve();
        copy.target().requireCreated();
        return copy;
    }

    private Copy resolve() {
        return Copy.resolve(definition.name(), spec, mongo, clickHouse, redis);
    }
}
