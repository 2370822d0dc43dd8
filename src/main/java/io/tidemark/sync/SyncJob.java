package io.tidemark.sync;

import io.tidemark.base.Json;
import io.tidemark.base.Store;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.Plan;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.run.Work;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.Outbox;
import io.tidemark.transfer.Rejects;
import io.tidemark.transfer.Writer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

final class SyncJob implements Job, Outbox.Drain {
    /** So long, a run that finds nothing to send asks no catalog. One that sends always does. */
    private static final Duration CHECK_STANDS = Duration.ofSeconds(30);

    private record Checked(Sync sync, Feed feed, Instant until) {}

    private final Definition<SyncSpec> definition;
    private final Sync.Stores stores;
    private volatile @Nullable Checked checked;

    SyncJob(Definition<SyncSpec> definition, Sync.Stores stores) {
        this.definition = definition;
        this.stores = stores;
    }

    @Override
    public Definition<SyncSpec> definition() {
        return definition;
    }

    @Override
    public List<Store> stores() {
        return List.of(stores.postgres(), stores.clickHouse());
    }

    @Override
    public Lifetime lifetime() {
        return Lifetime.REPEATED;
    }

    /** Only what gives a cursor its meaning: a corrected mapping or filter takes over an unfinished run. */
    @Override
    public String identity() {
        SyncSpec spec = definition.spec();
        return Json.write(List.of(
                spec.from(),
                spec.key(),
                spec.to(),
                spec.changedAt(),
                spec.outbox().map(outbox -> List.of(outbox.table(), outbox.key()))));
    }

    @Override
    public Mapping.Keys mapping() {
        return definition.spec().mapping();
    }

    @Override
    public Optional<Outbox.Keys> outbox(Mapping mapping) {
        return definition.spec().outboxOf(mapping);
    }

    @Override
    public Plan plan() {
        return SyncPlan.of(resolve());
    }

    @Override
    public Work open(Options options) {
        Checked earlier = checked;
        Checked now = check();
        boolean current =
                !now.equals(earlier) && !NewTable.isProposed(now.sync().target().table());
        return new SyncWork(now.sync(), now.feed(), current ? now::sync : this::resolve, () -> checked = null);
    }

    @Override
    public void rollBack(Step step) {
        Writer.abandon(stores.clickHouse(), definition.name(), step);
    }

    @Override
    public Verdict verify(Step step) {
        Sync sync = existing();
        return SyncAudit.verify(step, sync, sync.feed());
    }

    @Override
    public void retry(Step step, List<Reject> rejects) {
        Sync sync = existing();
        List<Reject> keyed = sync.source(step).retryKeyless(rejects);
        new Mirror(sync).retry(step, keyed.stream().map(Rejects::keyOf).toList());
        keyed.forEach(reject -> step.resolve(reject.key()));
    }

    @Override
    public Map<String, Number> gauges() {
        long backlog = check().feed().backlog();
        Optional<Instant> caughtUp = SyncWork.caughtUp(stores.notes(), definition.name());
        if (backlog > 0 && caughtUp.isEmpty()) {
            return Map.of("backlog_rows", backlog);
        }
        long lag = backlog == 0
                ? 0
                : Duration.between(caughtUp.orElseThrow(), Instant.now()).toSeconds();
        return Map.of("backlog_rows", backlog, "lag_seconds", Math.max(0, lag));
    }

    private Checked check() {
        Checked last = checked;
        if (last == null
                || last.until().isBefore(Instant.now())
                || NewTable.isProposed(last.sync().target().table())) {
            Sync sync = resolve();
            last = new Checked(sync, sync.feed(), Instant.now().plus(CHECK_STANDS));
            checked = last;
        }
        return last;
    }

    private Sync existing() {
        Sync sync = resolve();
        sync.target().requireCreated();
        return sync;
    }

    private Sync resolve() {
        return Sync.resolve(definition, stores);
    }
}
