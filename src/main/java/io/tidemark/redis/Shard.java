package io.tidemark.redis;

import com.google.common.base.Splitter;
import io.tidemark.base.Fault;
import io.vertx.mutiny.redis.client.Command;
import io.vertx.mutiny.redis.client.Request;
import io.vertx.mutiny.redis.client.Response;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How well the primary that holds a key keeps what it is given.
 *
 * @param replicas those that are connected and in step
 */
public record Shard(String evictionPolicy, boolean appendOnly, int replicas) {
    private static final Duration REPLICA_TIMEOUT = Duration.ofSeconds(2);

    /** A script, because it reaches the key's node in a cluster; INFO, because managed services forbid CONFIG. */
    private static final Script DESCRIBE = new Script("""
            return redis.call('INFO', 'memory') .. redis.call('INFO', 'persistence') .. redis.call('INFO', 'replication')
            """);

    public static Shard holding(RedisStore redis, String key) {
        Response reply =
                redis.send(DESCRIBE.call(List.of(key), List.of())).await().indefinitely();
        Map<String, String> facts = new HashMap<>();
        for (String line : Splitter.on("\r\n").split(reply.toString())) {
            List<String> pair = Splitter.on(':').limit(2).splitToList(line);
            facts.put(pair.getFirst(), pair.getLast());
        }
        long replicas = facts.values().stream()
                .filter(value -> value.contains(",state=online,"))
                .count();
        return new Shard(facts.getOrDefault("maxmemory_policy", "unknown"), "1".equals(facts.get("aof_enabled")), (int)
                replicas);
    }

    /** Whether a key with no expiry can be evicted. */
    public boolean mayEvict() {
        return !evictionPolicy.equals("noeviction") && !evictionPolicy.startsWith("volatile-");
    }

    /** Returns once the replicas have the write too. After a {@code Fault} it may have taken effect. */
    public Response write(RedisStore redis, Request request) {
        if (replicas == 0) {
            return redis.send(request).await().indefinitely();
        }
        // WAIT counts the writes of its own connection, which a batch shares.
        Request wait = Request.cmd(Command.WAIT).arg(replicas).arg(REPLICA_TIMEOUT.toMillis());
        List<Response> replies = redis.client()
                .batch(List.of(request, wait))
                .ifNoItem()
                .after(REPLICA_TIMEOUT.multipliedBy(3))
                .fail()
                .onFailure()
                .transform(RedisStore::fault)
                .await()
                .indefinitely();
        int confirmed = replies.getLast().toInteger();
        if (confirmed < replicas) {
            throw Fault.passing("only %d of Redis's %d replicas confirmed the write".formatted(confirmed, replicas));
        }
        return replies.getFirst();
    }
}
