package io.tidemark.totals;

import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.Notes;
import jakarta.inject.Singleton;

/** Keeps a PostgreSQL table of totals by day equal to a GROUP BY over its source. */
@Singleton
public class TotalsKind implements Kind<TotalsSpec> {
    private final Postgres postgres;
    private final RedisStore redis;
    private final Notes notes;

    TotalsKind(Postgres postgres, RedisStore redis, Notes notes) {
        this.postgres = postgres;
        this.redis = redis;
        this.notes = notes;
    }

    @Override
    public String name() {
        return "totals";
    }

    @Override
    public Class<TotalsSpec> spec() {
        return TotalsSpec.class;
    }

    @Override
    public Job job(Definition<TotalsSpec> definition) {
        return new TotalsJob(definition, new Database(postgres), redis, notes);
    }
}
