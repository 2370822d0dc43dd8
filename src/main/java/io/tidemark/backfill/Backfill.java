package io.tidemark.backfill;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.base.Json;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Probes;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.Outbox;
import io.tidemark.transfer.PgSource;
import io.tidemark.transfer.SummingViews;
import io.tidemark.transfer.Target;
import io.tidemark.transfer.Writer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A backfill job that has been checked against the live schemas. */
record Backfill(
        String job,
        BackfillSpec spec,
        Postgres postgres,
        ClickHouse clickHouse,
        Mapping mapping,
        Writer writer,
        Throttle throttle,
        Optional<Via> via) {

    /** A check may have to read the whole table, where no index answers it. */
    private static final Duration CHECK_TIMEOUT = Duration.ofMinutes(10);

    static Backfill resolve(
            Definition<BackfillSpec> definition, Postgres postgres, ClickHouse clickHouse, RedisStore redis) {
        String job = definition.name();
        BackfillSpec spec = definition.spec();
        Optional<Outbox.Drain> drain = Via.drainOf(definition);
        Mapping mapping = postgres.snapshot(CHECK_TIMEOUT, session -> {
            Mapping resolved = Mapping.resolve(
                    session, clickHouse, drain.map(Outbox.Drain::mapping).orElse(spec.mapping()));
            spec.since().ifPresent(since -> resolved.source().requireColumn(since.column()));
            session.execute(resolved.select(spec.scope(Instant.now()).condition()) + " LIMIT 0");
            return resolved;
        });
        List<Throttle.Probe> probes = new ArrayList<>(
                Probes.postgres(postgres, mapping.source(), spec.maxReplicaLag(), spec.maxWalBacklog()));
        probes.add(Probes.parts(clickHouse, mapping.target().table(), spec.maxParts()));
        return new Backfill(
                job,
                spec,
                postgres,
                clickHouse,
                mapping,
                new Writer(clickHouse, job, mapping.target()),
                new Throttle(redis, spec.maxRate(), probes),
                drain.map(it -> postgres.session(session -> Via.resolve(session, clickHouse, spec, it, mapping))));
    }

    Target target() {
        return mapping.target();
    }

    SummingViews views() {
        return SummingViews.on(clickHouse, target().table());
    }

    PgSource source(Step step) {
        return new PgSource(postgres, mapping, spec.scope(step.runStarted()), step, throttle);
    }

    /** Refuses what is wrong only before a run's first write, and returns whether the target has rows already. */
    boolean checkStart() {
        postgres.snapshot(CHECK_TIMEOUT, session -> {
            mapping.refuseLostRows(session, spec.scope(Instant.now()).condition());
            return true;
        });
        return checkTarget();
    }

    /** Returns whether the target has rows, and if so refuses to inflate its views unasked. */
    boolean checkTarget() {
        boolean hasRows = target().hasRows();
        if (hasRows) {
            views().guard(spec.rebuildViews());
        }
        return hasRows;
    }

    /** The planner's guess at how many of the source's rows meet a condition, and at the bytes of each in a block. */
    Estimate estimate(String condition) {
        String explain = "EXPLAIN (FORMAT JSON) " + mapping.select(condition);
        JsonNode plan = postgres.session(
                        session -> session.first(explain, row -> Json.read(row.getString(1), JsonNode.class)))
                .orElseThrow()
                .at("/0/Plan");
        // A block adds four bytes to a text and one to a value that may be NULL.
        return new Estimate(
                plan.path("Plan Rows").asLong(),
                plan.path("Plan Width").asLong() + 2L * mapping.columns().size());
    }

    record Estimate(long rows, long bytesPerRow) {}
}
