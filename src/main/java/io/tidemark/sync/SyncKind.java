package io.tidemark.sync;

import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.Notes;
import jakarta.inject.Singleton;

/** Keeps a ClickHouse table up to date with a PostgreSQL table, by an outbox or by a column of change times. */
@Singleton
final class SyncKind implements Kind<SyncSpec> {
    private final Sync.Stores stores;

    SyncKind(Postgres postgres, ClickHouse clickHouse, RedisStore redis, Notes notes) {
        stores = new Sync.Stores(postgres, clickHouse, redis, notes);
    }

    @Override
    public String name() {
        return "sync";
    }

    @Override
    public Class<SyncSpec> spec() {
        return SyncSpec.class;
    }

    @Override
    public Job job(Definition<SyncSpec> definition) {
        return new SyncJob(definition, stores);
    }

    @Override
    public void tidy(Notes notes) {
        Backfills.lowerAfterRebuilds(notes);
    }
}
