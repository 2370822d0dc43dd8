package io.tidemark.webhook;

import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.Notes;
import io.vertx.core.Vertx;
import jakarta.inject.Singleton;

@Singleton
class WebhookKind implements Kind<WebhookSpec> {
    private final Postgres postgres;
    private final RedisStore redis;
    private final Notes notes;
    private final Vertx vertx;

    WebhookKind(Postgres postgres, RedisStore redis, Notes notes, Vertx vertx) {
        this.postgres = postgres;
        this.redis = redis;
        this.notes = notes;
        this.vertx = vertx;
    }

    @Override
    public String name() {
        return "webhook";
    }

    @Override
    public Class<WebhookSpec> spec() {
        return WebhookSpec.class;
    }

    @Override
    public Job job(Definition<WebhookSpec> definition) {
        return new WebhookJob(definition, postgres, redis, notes, vertx);
    }
}
