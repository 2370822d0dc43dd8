package io.tidemark.sync;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Notes;
import io.tidemark.run.Probes;
import io.tidemark.run.Retention;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.Outbox;
import io.tidemark.transfer.PgSource;
import io.tidemark.transfer.SummingViews;
import io.tidemark.transfer.Target;
import io.tidemark.transfer.Writer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A sync job whose source and target have been checked against the live schemas. */
record Sync(Definition<SyncSpec> definition, Stores stores, Mapping mapping, Writer writer, Throttle throttle) {
    /** A check may have to read the whole table, where no index answers it. */
    static final Duration CHECK_TIMEOUT = Duration.ofMinutes(10);

    record Stores(Postgres postgres, ClickHouse clickHouse, RedisStore redis, Notes notes) {}

    static Sync resolve(Definition<SyncSpec> definition, Stores stores) {
        SyncSpec spec = definition.spec();
        Mapping mapping = stores.postgres().snapshot(CHECK_TIMEOUT, session -> {
            Mapping resolved = Mapping.resolve(session, stores.clickHouse(), spec.mapping());
            spec.ageColumn().ifPresent(resolved.source()::requireColumn);
            spec.sourceKeeps()
                    .flatMap(Retention::span)
                    .flatMap(_ -> spec.scope().timeColumn())
                    .map(resolved.source()::requireColumn)
                    .filter(column -> !Orphans.holds(resolved, column))
                    .ifPresent(column -> {
                        throw new Refusal("source_keeps tells a deleted row's age by " + column.name()
                                + ", which the target lacks; set age_column to one that it has");
                    });
            session.committing().execute(resolved.select(spec.scope().condition()) + " LIMIT 0");
            return resolved;
        });
        List<Throttle.Probe> probes = new ArrayList<>(
                Probes.postgres(stores.postgres(), mapping.source(), spec.maxReplicaLag(), spec.maxWalBacklog()));
        probes.add(Probes.parts(stores.clickHouse(), mapping.target().table(), spec.maxParts()));
        return new Sync(
                definition,
                stores,
                mapping,
                new Writer(stores.clickHouse(), definition.name(), mapping.target()),
                new Throttle(stores.redis(), spec.maxRate(), probes));
    }

    /** Refuses a feed that is missing or could lose a change. */
    Feed feed() {
        return postgres()
                .session(session -> spec().outboxOf(mapping)
                        .<Feed>map(keys -> new OutboxFeed(session, this, Outbox.resolve(session, keys, mapping)))
                        .orElseGet(() -> new ChangedAtFeed(session, this)));
    }

    String job() {
        return definition.name();
    }

    SyncSpec spec() {
        return definition.spec();
    }

    Postgres postgres() {
        return stores.postgres();
    }

    ClickHouse clickHouse() {
        return stores.clickHouse();
    }

    Notes notes() {
        return stores.notes();
    }

    Target target() {
        return mapping.target();
    }

    SummingViews views() {
        return SummingViews.on(clickHouse(), target().table());
    }

    PgSource source(Step step) {
        return new PgSource(postgres(), mapping, spec().scope(), step, throttle);
    }
}
