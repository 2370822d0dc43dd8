package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.redis.RedisStore;
import io.tidemark.redis.Script;
import io.tidemark.redis.Shard;
import io.tidemark.webhook.Declined.Reason;
import io.tidemark.webhook.EventParser.Batch;
import io.tidemark.webhook.WebhookSpec.Durability;
import io.vertx.mutiny.redis.client.Response;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** The side of a job's queue that any process may use: adding events, and reading the figures. */
final class Inbox {
    private static final long KEY_WINDOW = Duration.ofHours(24).toMillis();

    /**
     * Idempotency keys are spread over 4,096 small hashes, which Redis stores compactly, in two generations. The
     * first write is an XADD, which a Redis that is out of memory refuses before anything has changed.
     */
    private static final Script STORE = new Script(QueueKeys.PRELUDE + """
            local cap, bytes, events, layout, fields, header, bucket, key, digest, window, most_keys = unpack(ARGV, 1, 11)
            local function seen(generation, part)
              return state .. ':seen:' .. generation % 2 .. ':' .. part
            end
            local generation = number('generation')
            if key ~= '' then
              local earlier = redis.call('HGET', seen(generation, bucket), key) or redis.call('HGET', seen(generation + 1, bucket), key)
              if earlier == digest then
                -- A write, so that WAIT covers the first request too.
                redis.call('HINCRBY', state, 'repeats', 1)
                return 'repeated'
              elseif earlier then
                return 'reused'
              end
            end
            if number('arrived_bytes') + number('held_bytes') + bytes > tonumber(cap) then
              return 'full'
            end
            for i = 12, #ARGV do
              redis.call('XADD', arrivals, '*', header, ARGV[i])
            end
            redis.call('HSETNX', layouts, layout, fields)
            redis.call('HINCRBY', state, 'arrived_bytes', bytes)
            redis.call('HINCRBY', state, 'arrived_events', events)
            tally('arrival', events)
            if key ~= '' then
              if number('keys') >= tonumber(most_keys) or now - number('generation_at') >= tonumber(window) then
                generation = generation + 1
                for part = 0, 4095 do
                  redis.call('UNLINK', seen(generation, part))
                end
                redis.call('HSET', state, 'generation', generation, 'generation_at', now, 'keys', 0)
              end
              redis.call('HSET', seen(generation, bucket), key, digest)
              redis.call('HINCRBY', state, 'keys', 1)
            end
            return 'stored'
            """);

    private static final Script MEASURE = new Script(QueueKeys.PRELUDE + """
            local oldest = number('held_events') > 0 and number('held_since') or now
            local first = redis.call('XRANGE', arrivals, '-', '+', 'COUNT', 1)[1]
            if first then
              oldest = math.min(oldest, tonumber(string.match(first[1], '%d+')))
            end
            return {number('arrived_events') + number('held_events'), number('arrived_bytes') + number('held_bytes'),
                    math.max(0, now - oldest), faded('arrival') * 100 / 60, faded('drain') * 100 / 60,
                    number('delivered'), number('dropped')}
            """);

    private final RedisStore redis;
    private final QueueKeys keys;
    private final WebhookSpec spec;
    private final Supplier<Shard> shard;

    Inbox(RedisStore redis, QueueKeys keys, WebhookSpec spec) {
        this.redis = redis;
        this.keys = keys;
        this.spec = spec;
        shard = Suppliers.memoizeWithExpiration(() -> Shard.holding(redis, keys.state()), Duration.ofSeconds(1));
    }

    Shard requireDurable() {
        return requireDurable(shard.get(), spec);
    }

    /** Refuses a Redis that may lose what it has accepted. */
    static Shard requireDurable(Shard found, WebhookSpec spec) {
        if (found.mayEvict()) {
            throw new Refusal("Redis may evict queued events: its maxmemory-policy is " + found.evictionPolicy()
                    + "; set it to noeviction");
        }
        Durability durability = spec.durability().orElse(Durability.AOF);
        if (durability == Durability.AOF && !found.appendOnly()) {
            throw new Refusal("Redis has no persistence for recent writes, so a restart would lose queued events;"
                    + " set appendonly yes, or rely on its replicas with durability: replicas");
        }
        if (durability == Durability.REPLICAS && found.replicas() == 0) {
            throw new Refusal("the job has durability: replicas, but Redis has no replica online");
        }
        return found;
    }

    /** Stores all of the batch or none. Returns false if a request with this idempotency key stored it before. */
    boolean store(Layout layout, Batch batch, Optional<String> idempotencyKey) {
        return store(layout, Event.FORMAT + ":" + layout.id(), batch, idempotencyKey);
    }

    /** Stores events that were packed whole, for one endpoint. */
    void replay(Layout layout, String endpoint, Batch batch) {
        store(layout, Event.FORMAT + ">" + endpoint, batch, Optional.empty());
    }

    private boolean store(Layout layout, String header, Batch batch, Optional<String> idempotencyKey) {
        long cap = spec.cap().bytes();
        long bytes = (long) batch.events() * QueueKeys.EVENT_OVERHEAD;
        Hasher digest = Hashing.crc32().newHasher();
        for (byte[] entry : batch.entries()) {
            bytes += entry.length;
            digest.putBytes(entry);
        }
        if (bytes > cap) {
            throw new Declined(Reason.TOO_LARGE, "these events alone are over max_bytes (" + spec.cap() + ")");
        }
        byte[] key =
                Hashing.sha256().hashString(idempotencyKey.orElse(""), UTF_8).asBytes();
        List<Object> arguments = new ArrayList<>(List.of(
                cap,
                bytes,
                batch.events(),
                layout.id(),
                Json.write(layout.fields()),
                header,
                (key[30] & 15) << 8 | (key[31] & 255),
                Arrays.copyOf(key, idempotencyKey.isPresent() ? 12 : 0),
                digest.hash().asBytes(),
                KEY_WINDOW,
                Math.max(10_000, cap / 512)));
        arguments.addAll(batch.entries());
        String outcome =
                requireDurable().write(redis, STORE.call(keys.all(), arguments)).toString();
        return switch (outcome) {
            case "full" -> throw new Declined(Reason.FULL, "the backlog is at max_bytes (" + spec.cap() + ")");
            case "reused" -> throw new Declined(Reason.KEY_REUSED, "this Idempotency-Key came with other events");
            default -> outcome.equals("stored");
        };
    }

    /** Read from Redis, so they are right whether or not any process is delivering. */
    Map<String, Number> gauges() {
        Response figures =
                redis.send(MEASURE.call(keys.all(), List.of())).await().indefinitely();
        Map<String, Number> gauges = new LinkedHashMap<>();
        gauges.put("backlog_events", figures.get(0).toLong());
        gauges.put("backlog_bytes", figures.get(1).toLong());
        gauges.put("backlog_limit_bytes", spec.cap().bytes());
        gauges.put("backlog_oldest_seconds", figures.get(2).toLong() / 1000.0);
        gauges.put("arrival_events_per_second", figures.get(3).toLong() / 100.0);
        gauges.put("drain_events_per_second", figures.get(4).toLong() / 100.0);
        gauges.put("delivered_calls", figures.get(5).toLong());
        gauges.put("dropped_events", figures.get(6).toLong());
        return gauges;
    }
}
