package io.tidemark.webhook;

import com.google.common.base.Suppliers;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import io.vertx.core.Vertx;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The queue is one unit, so one process delivers at a time and its count of calls is the count of all replicas. */
final class WebhookWork implements Work {
    private record Owner(Dispatcher dispatcher, Caller caller) {}

    private final String job;
    private final WebhookSpec spec;
    private final RedisStore redis;
    private final Vertx vertx;
    private final Source source;
    private final Endpoints endpoints;
    private final ExecutorService blocking = Executors.newCachedThreadPool(new ThreadFactoryBuilder()
            .setDaemon(true)
            .setNameFormat("webhook-%d")
            .build());
    private volatile @Nullable Owner owner;

    WebhookWork(String job, WebhookSpec spec, RedisStore redis, Vertx vertx, Source source) {
        this.job = job;
        this.spec = spec;
        this.redis = redis;
        this.vertx = vertx;
        this.source = source;
        endpoints = Endpoints.of(spec, source);
    }

    @Override
    public List<Unit> units() {
        return List.of(Unit.named("queue").acrossRuns());
    }

    @Override
    public Outcome step(Step step) {
        Owner current = owner;
        if (current == null) {
            current = claim(step);
            owner = current;
        }
        return current.dispatcher().step();
    }

    private Owner claim(Step step) {
        // Read again and again, so that bodies follow a change of the view's columns.
        Supplier<Bodies> bodies = Suppliers.memoizeWithExpiration(
                () -> new Bodies(Source.of(source.postgres(), spec), spec.iso()), Duration.ofSeconds(3));
        QueueStore store = new QueueStore(redis, new QueueKeys(step.installation(), job), step);
        AddressGuard guard = endpoints.listed().isEmpty()
                ? AddressGuard.allowing(spec.allowNetworks(), InetAddress::getAllByName)
                : AddressGuard.trusting(InetAddress::getAllByName);
        String idPrefix = "msg_" + EndpointSpec.fingerprint(step.installation() + job) + "_";
        Caller caller = new Caller(vertx, spec, guard, blocking, idPrefix);
        try {
            return new Owner(new Dispatcher(step, spec, store, endpoints, bodies, caller, blocking), caller);
        } catch (RuntimeException e) {
            caller.close();
            throw e;
        }
    }

    @Override
    public long maxRejects() {
        return Long.MAX_VALUE;
    }

    @Override
    public void released(String unit) {
        Owner last = owner;
        owner = null;
        if (last != null) {
            try (var _ = last.caller()) {
                last.dispatcher().windDown();
            }
        }
    }

    @Override
    public void close() {
        blocking.shutdown();
    }
}
