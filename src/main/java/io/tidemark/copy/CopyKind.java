package io.tidemark.copy;

import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.mongo.Mongo;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import jakarta.inject.Singleton;

/** Copies MongoDB collections into a ClickHouse table. */
@Singleton
record CopyKind(Mongo mongo, ClickHouse clickHouse, RedisStore redis) implements Kind<CopySpec> {
    @Override
    public String name() {
        return "copy";
    }

    @Override
    public Class<CopySpec> spec() {
        return CopySpec.class;
    }

    @Override
    public Job job(Definition<CopySpec> definition) {
        return new CopyJob(definition, mongo, clickHouse, redis);
    }
}
