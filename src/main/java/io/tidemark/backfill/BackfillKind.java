package io.tidemark.backfill;

import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import jakarta.inject.Singleton;

/** Copies the rows of a PostgreSQL table into ClickHouse, each once. */
@Singleton
final class BackfillKind implements Kind<BackfillSpec> {
    private final Postgres postgres;
    private final ClickHouse clickHouse;
    private final RedisStore redis;

    BackfillKind(Postgres postgres, ClickHouse clickHouse, RedisStore redis) {
        this.postgres = postgres;
        this.clickHouse = clickHouse;
        this.redis = redis;
    }

    @Override
    public String name() {
        return "backfill";
    }

    @Override
    public Class<BackfillSpec> spec() {
        return BackfillSpec.class;
    }

    @Override
    public Job job(Definition<BackfillSpec> definition) {
        return new BackfillJob(definition, postgres, clickHouse, redis);
    }
}
