package io.tidemark.webhook;

import io.netty.channel.EventLoopGroup;
import io.quarkus.netty.MainEventLoopGroup;
import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.Notes;
import jakarta.inject.Singleton;

@Singleton
class WebhookKind implements Kind<WebhookSpec> {
    private final Postgres postgres;
    private final RedisStore redis;
    private final Notes notes;
    private final EventLoopGroup loops;

    WebhookKind(Postgres postgres, RedisStore redis, Notes notes, @MainEventLoopGroup EventLoopGroup loops) {
        this.postgres = postgres;
        this.redis = redis;
        this.notes = notes;
        this.loops = loops;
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
        return new WebhookJob(definition, postgres, redis, notes, loops);
    }
}
