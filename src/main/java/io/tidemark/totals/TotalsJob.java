package io.tidemark.totals;

import io.tidemark.base.Json;
import io.tidemark.base.Store;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Notes;
import io.tidemark.run.Options;
import io.tidemark.run.Plan;
import io.tidemark.run.Probes;
import io.tidemark.run.Reject;
import io.tidemark.run.Report;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.run.Verdict;
import io.tidemark.run.Work;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

record TotalsJob(Definition<TotalsSpec> definition, Database database, RedisStore redis, Notes notes) implements Job {
    @Override
    public List<Store> stores() {
        return List.of(database.postgres());
    }

    @Override
    public Lifetime lifetime() {
        return Lifetime.REPEATED;
    }

    @Override
    public String identity() {
        return Json.write(List.of(definition.spec().meaning(), definition.zone().getId()));
    }

    @Override
    public List<String> options() {
        return List.of("from", "to");
    }

    @Override
    public Plan plan() {
        Rollup rollup = bind();
        return database.transaction(session -> new TotalsPlan(rollup, session).plan());
    }

    @Override
    public Work open(Options options) {
        Rollup rollup = bind();
        rollup.days().window(options);
        TotalsSpec spec = definition.spec();
        List<Throttle.Probe> probes = Probes.postgres(
                database.postgres(), rollup.source().table(), spec.maxReplicaLag(), spec.maxWalBacklog());
        return new TotalsWork(rollup, new Throttle(redis, Optional.empty(), probes));
    }

    /** Each day that was written is right, and stays. The next run cannot tell which were not, and recomputes all. */
    @Override
    public void cancelled(Step step) {
        Backlog backlog = Backlog.of(step.notes(), definition.name());
        if (!backlog.isEmpty()) {
            backlog.cleared().stage(step);
            Watch.forget(step, definition.name());
        }
    }

    @Override
    public Report dryRun(Step step) {
        return new Preview(bind(), step).report();
    }

    @Override
    public Verdict verify(Step step) {
        return new Verification(bind(), step).verdict();
    }

    /** A day that would now lose groups is left to the next run, which counts such days against max_removed. */
    @Override
    public void retry(Step step, List<Reject> rejects) {
        Writer writer = Writer.open(bind(), step);
        Rollup rollup = writer.rollup();
        List<String> labels = rejects.stream()
                .map(Reject::key)
                .filter(key -> !key.equals(Rejects.NO_DAY))
                .toList();
        List<Span> spans = Span.merge(labels.stream()
                .map(label -> rollup.days().spanOf(Days.parse(label)))
                .toList());
        List<Day> days = new Sweep(rollup, Slicer.of(rollup), writer.alone(step, Rules.STRICT)).complete(spans, step);
        List<String> open = days.stream()
                .filter(day -> day.isSetAside() || day.fate() == Day.Fate.WITHHELD)
                .map(day -> rollup.days().label(day.key()))
                .toList();
        labels.stream().filter(label -> !open.contains(label)).forEach(step::resolve);
        Rejects.stage(rollup, days, step);
        Rejects.checkDayless(rollup, step);
    }

    /** The age of the oldest change that may be missing from the totals. An open transaction keeps it rising. */
    @Override
    public Map<String, Number> gauges() {
        return Backlog.of(notes, definition.name())
                .settled()
                .map(time -> Map.<String, Number>of(
                        "lag_seconds",
                        Math.max(0, Duration.between(time, Instant.now()).toSeconds())))
                .orElse(Map.of());
    }

    private Rollup bind() {
        return Rollup.bind(definition, database);
    }
}
