package io.tidemark.rebuild;

import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.Notes;
import jakarta.inject.Singleton;

/** Recomputes a materialized view's table from its source while writers go on. */
@Singleton
public class RebuildKind implements Kind<RebuildSpec> {
    static final String NAME = "rebuild";

    private final ClickHouse clickHouse;
    private final RedisStore redis;
    private final Notes ledgerNotes;
    private final Arrears arrears = new Arrears();

    RebuildKind(ClickHouse clickHouse, RedisStore redis, Notes ledgerNotes) {
        this.clickHouse = clickHouse;
        this.redis = redis;
        this.ledgerNotes = ledgerNotes;
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public Class<RebuildSpec> spec() {
        return RebuildSpec.class;
    }

    @Override
    public Job job(Definition<RebuildSpec> definition) {
        return new RebuildJob(definition, clickHouse, redis, ledgerNotes, arrears);
    }

    @Override
    public void tidy(Notes notes) {
        StoppedMerges.tidy(clickHouse, notes);
        Audit.tidy(clickHouse, notes);
        Kept.tidy(clickHouse, notes);
        arrears.retry();
    }
}
