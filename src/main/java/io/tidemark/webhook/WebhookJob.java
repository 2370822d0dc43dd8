package io.tidemark.webhook;

import com.google.common.base.Suppliers;
import io.tidemark.base.Durations;
import io.tidemark.base.Store;
import io.tidemark.postgres.Postgres;
import io.tidemark.redis.RedisStore;
import io.tidemark.redis.Shard;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Notes;
import io.tidemark.run.Options;
import io.tidemark.run.Plan;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.run.Work;
import io.tidemark.webhook.EventParser.Batch;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Queues a key and a snapshot for each event, and builds, signs and delivers the body later. */
public final class WebhookJob implements Job {
    /** A request is repeated if one with the same idempotency key had stored its events already. */
    public record Receipt(int accepted, boolean repeated) {}

    private final Definition<WebhookSpec> definition;
    private final WebhookSpec spec;
    private final Postgres postgres;
    private final RedisStore redis;
    private final Vertx vertx;
    private final Supplier<Inbox> inbox;

    /** Kept, so that intake goes on while PostgreSQL is away. */
    private volatile @Nullable EventParser parser;

    WebhookJob(Definition<WebhookSpec> definition, Postgres postgres, RedisStore redis, Notes notes, Vertx vertx) {
        this.definition = definition;
        this.postgres = postgres;
        this.redis = redis;
        this.vertx = vertx;
        spec = definition.spec();
        inbox = Suppliers.memoize(() -> new Inbox(redis, new QueueKeys(notes.installation(), definition.name()), spec));
    }

    /**
     * Returns once Redis and its replicas have every event of the body.
     *
     * @throws Declined if the request is at fault or there is no room
     */
    public Receipt accept(byte[] body, Optional<String> idempotencyKey) {
        EventParser known = parser;
        EventParser reader = known == null ? parserFor(Source.of(postgres, spec)) : known;
        Batch batch = reader.parse(body);
        boolean repeated = batch.events() > 0 && !inbox.get().store(reader.layout(), batch, idempotencyKey);
        return new Receipt(batch.events(), repeated);
    }

    private EventParser parserFor(Source source) {
        EventParser fresh = new EventParser(spec, source.table());
        parser = fresh;
        return fresh;
    }

    @Override
    public Definition<?> definition() {
        return definition;
    }

    @Override
    public List<Store> stores() {
        return List.of(postgres);
    }

    @Override
    public Lifetime lifetime() {
        return Lifetime.CONTINUOUS;
    }

    /** Events describe themselves, so any change of the definition may meet a waiting backlog. */
    @Override
    public String identity() {
        return definition.kind();
    }

    @Override
    public Plan plan() {
        Source source = Source.of(postgres, spec);
        Endpoints endpoints = Endpoints.of(spec, source);
        // Not the job's own keys: their name needs the ledger, which a plan must not create.
        Shard shard = Inbox.requireDurable(Shard.holding(redis, definition.name()), spec);
        Bodies bodies = new Bodies(source, spec.iso());
        String rows = bodies.sql(spec.snapshot());
        postgres.transaction(Source.TIMEOUT, session -> session.execute(rows, (Object) new String[0]));

        SequencedMap<String, String> facts = new LinkedHashMap<>();
        facts.put("source", source.table().sql() + " by " + spec.key());
        facts.put(
                "endpoints",
                String.join(
                        ", ", spec.endpoints().stream().map(EndpointSpec::id).toList()));
        facts.put("concurrency", String.valueOf(spec.maxCalls()));
        facts.put("backlog", "up to " + spec.cap() + " and " + Durations.format(spec.lifetime()));
        facts.put("redis replicas", String.valueOf(shard.replicas()));
        List<String> sql = new ArrayList<>(List.of(rows));
        List<Source> read = new ArrayList<>(List.of(source));
        if (endpoints instanceof TableEndpoints table) {
            sql.add(table.sql());
            read.add(table.hooks());
        }
        return new Plan(facts, sql, risks(read));
    }

    private List<String> risks(List<Source> read) {
        List<String> risks = new ArrayList<>();
        for (Source source : read) {
            if (!source.isIndexed()) {
                risks.add("Every look-up scans a whole table: %s needs an index that finds rows by %s."
                        .formatted(source.table().sql(), source.key()));
            }
        }
        if (spec.maxCalls() < spec.endpoints().size()) {
            risks.add("concurrency is below the number of endpoints, so a slow one delays the others.");
        }
        for (EndpointSpec endpoint : spec.endpoints()) {
            if (endpoint.secret()
                    .filter(secret -> !secret.startsWith(Endpoint.SECRET_PREFIX))
                    .isPresent()) {
                risks.add("The secret of %s does not start with whsec_, so its text is the key; Standard Webhooks"
                                .formatted(endpoint.id())
                        + " libraries expect whsec_ and base64.");
            }
        }
        return risks;
    }

    @Override
    public Work open(Options options) {
        Source source = Source.of(postgres, spec);
        parserFor(source);
        inbox.get().requireDurable();
        return new WebhookWork(definition.name(), spec, redis, vertx, source);
    }

    @Override
    public void retry(Step step, List<Reject> rejects) {
        Replay.requeue(inbox.get(), step, rejects);
    }

    @Override
    public Map<String, Number> gauges() {
        return inbox.get().gauges();
    }
}
