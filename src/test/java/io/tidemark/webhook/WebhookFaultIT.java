package io.tidemark.webhook;

import static io.tidemark.testing.Program.eventually;
import static io.tidemark.webhook.Hooks.endpoint;
import static io.tidemark.webhook.Hooks.events;
import static io.tidemark.webhook.Hooks.job;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.RedisServer;
import io.tidemark.testing.Servers;
import io.tidemark.webhook.Receiver.Hook;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Accepted events arrive, whatever dies or changes. */
class WebhookFaultIT {
    private Hooks hooks;
    private Receiver receiver;

    @BeforeEach
    void prepare() throws Exception {
        hooks = new Hooks();
        receiver = hooks.receiver;
    }

    @AfterEach
    void stop() throws Exception {
        hooks.close();
    }

    /** Answers calls up to this row, and holds the others. */
    private void answerUpTo(String path, int row) {
        receiver.on(path, hook -> {
            if (hook.id() <= row) {
                hook.answer(200);
            }
        });
    }

    @Test
    void replicasShareTheConcurrencyAndTakeOverFromAKilledOwner() throws Exception {
        answerUpTo("/hooks", 1_000);
        hooks.serve(job("hooks", "concurrency: 12, timeout: 3m"));
        Program owner = hooks.server;
        hooks.queue("hooks", events(1, 2_000));
        eventually("the owner is stuck", () -> receiver.open("/hooks").size() == 12);
        hooks.server = hooks.box.serve();
        hooks.queue("hooks", events(2_001, 3_000));
        eventually("what was answered is recorded", () -> hooks.gauge("hooks", "backlog_events") == 2_000);
        assertThat(receiver.open("/hooks")).hasSize(12);

        int before = receiver.at("/hooks").size();
        owner.kill();
        receiver.await("/hooks", before + 12);
        assertThat(receiver.open("/hooks")).hasSize(12);
        receiver.release("/hooks");
        receiver.awaitDelivered("/hooks", 3_000);
        eventually("every call is counted once", () -> hooks.box.rows("hooks") == 3_000);
        assertThat(receiver.at("/hooks").stream().filter(hook -> hook.id() <= 1_000))
                .hasSize(1_000);
        assertThat(receiver.at("/hooks").stream()
                        .collect(groupingBy(hook -> hook.header("webhook-id"), mapping(Hook::id, toSet()))))
                .hasSize(3_000)
                .allSatisfy((_, rows) -> assertThat(rows).hasSize(1));
    }

    @Test
    void anOwnerThatWakesAfterLosingItsLeaseChangesNothing() throws Exception {
        receiver.hold("/hooks");
        hooks.serve(job("hooks", "concurrency: 5, timeout: 3m"));
        Program stale = hooks.server;
        hooks.queue("hooks", events(1, 50));
        List<Hook> staleCalls = receiver.await("/hooks", 5);
        hooks.server = hooks.box.serve();
        stale.signal("STOP");
        receiver.await("/hooks", 10);

        staleCalls.forEach(hook -> hook.answer(200));
        stale.signal("CONT").signal("TERM").await();
        assertThat(hooks.gauge("hooks", "backlog_events")).isEqualTo(50);
        assertThat(hooks.gauge("hooks", "delivered_calls")).isZero();
        receiver.release("/hooks");
        receiver.awaitDelivered("/hooks", 50);
        hooks.awaitEmpty("hooks");
    }

    @Test
    void lostRepliesOutagesAndAFullOrCrashedRedisLoseNothing() throws Exception {
        Proxy toRedis = hooks.box.closing(new Proxy(hooks.redis.port));
        Proxy toSource = hooks.box.closing(new Proxy(Servers.POSTGRES_PORT));
        hooks.box
                .set("TIDEMARK_REDIS_URL", "redis://127.0.0.1:" + toRedis.port())
                .set("TIDEMARK_LEDGER_URL", hooks.box.postgresUrl(Servers.POSTGRES_PORT))
                .set("TIDEMARK_POSTGRES_URL", hooks.box.postgresUrl(toSource.port()));
        hooks.serve(job("hooks", "concurrency: 10, timeout: 3m"));

        toRedis.loseReplyTo("'XADD'");
        toSource.loseReplyTo("tidemark_row");
        hooks.queue("hooks", events(1, 500));
        receiver.awaitDelivered("/hooks", 500);
        assertThat(toRedis.repliesLost() + toSource.repliesLost()).isEqualTo(2);

        toRedis.loseReplyTo("'XTRIM'");
        answerUpTo("/hooks", 700);
        hooks.queue("hooks", events(501, 1_500));
        receiver.awaitDelivered("/hooks", 700);
        assertThat(toRedis.repliesLost()).isEqualTo(2);
        hooks.redis.crash();
        hooks.queue("hooks", events(1_501, 2_000));

        hooks.redis.call("CONFIG", "SET", "maxmemory", "1");
        assertThat(hooks.post("hooks", events(2_001, 2_001)).statusCode()).isEqualTo(503);
        hooks.redis.call("CONFIG", "SET", "maxmemory", "0");
        receiver.release("/hooks");
        receiver.awaitDelivered("/hooks", 2_000);
        hooks.awaitEmpty("hooks");
        assertThat(receiver.at("/hooks").stream()
                        .map(hook -> hook.header("webhook-id"))
                        .distinct())
                .hasSize(2_000);
        assertThat(hooks.gauge("hooks", "backlog_bytes")).isZero();
        assertThat(hooks.redis.call("KEYS", "*}:parcels") + hooks.redis.call("KEYS", "*}:index"))
                .isEmpty();
    }

    @Test
    void waitingEventsOutliveAChangeOfTheSnapshotAndTheEndpoints() {
        receiver.hold("/kept");
        receiver.hold("/removed");
        hooks.serve(job("hooks", "timeout: 3m, endpoints: [%s, %s]".formatted(endpoint("kept"), endpoint("removed"))));
        hooks.queue("hooks", events(1, 3));
        receiver.await("/kept", 3);
        hooks.pause("hooks");
        hooks.queue("hooks", events(4, 6));
        hooks.server.signal("TERM").exited(0);

        String kept = "{name: kept, url: '${RECEIVER}/moved', secret: s}";
        hooks.box.jobs("jobs:\n"
                + job(
                        "hooks",
                        "snapshot: [at], iso: [at], timeout: 3m, endpoints: [%s, %s]"
                                .formatted(kept, endpoint("added"))));
        hooks.box.succeed("resume", "hooks");
        hooks.box.run("run", "hooks").exited(1);
        assertThat(receiver.at("/moved"))
                .hasSize(6)
                .allSatisfy(hook -> assertThat(hook.body())
                        .contains("\"status\":\"pinned\"", "\"at_iso\":\"2030-01-01T00:00:00Z\""));
        assertThat(receiver.delivered("/added")).containsOnly(4L, 5L, 6L);
        assertThat(hooks.rejects("hooks")).hasSize(3).allMatch(reject -> reject.contains("no longer in the job file"));

        // Its rejects are the only copy of these events, so starting over must keep them.
        hooks.box.run("run", "hooks", "--again").exited(1);
        hooks.box.succeed("rejects", "hooks", "--retry");
        hooks.box.succeed("run", "hooks");
        assertThat(receiver.delivered("/added")).hasSize(6);
    }

    @Test
    void aRedisThatMayLoseEventsIsRefusedAndReplicasAreWaitedFor() throws Exception {
        RedisServer redis = hooks.redis;
        hooks.serve(job("hooks", "enabled: false"), job("managed", "enabled: false, durability: replicas"));
        redis.call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru", "repl-diskless-sync-delay", "0");
        assertThat(hooks.post("hooks", events(1, 1)).body()).contains("may evict", "allkeys-lru");
        redis.call("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "appendonly", "no");
        eventually(
                "it is refused", () -> hooks.post("hooks", events(1, 1)).body().contains("no persistence"));
        assertThat(hooks.box.run("plan", "hooks").exitCode()).isEqualTo(2);
        assertThat(hooks.post("managed", events(1, 1)).body()).contains("no replica online");
        assertThat(redis.call("KEYS", "*}:arrivals")).isEmpty();

        RedisServer replica = hooks.box.closing(new RedisServer("--replicaof 127.0.0.1 " + redis.port));
        hooks.queue("managed", events(1, 1));
        String stream = redis.call("KEYS", "*}:arrivals");
        assertThat(replica.call("XLEN", stream)).isEqualTo("1");

        signal("STOP", replica);
        for (int attempt = 0; attempt < 2; attempt++) {
            HttpResponse<String> reply = hooks.post("managed", events(2, 2), "Idempotency-Key", "two");
            assertThat(reply.statusCode()).isEqualTo(503);
            assertThat(reply.body()).contains("replica");
        }
        signal("CONT", replica);
        eventually(
                "it is confirmed",
                () -> hooks.post("managed", events(2, 2), "Idempotency-Key", "two")
                                .statusCode()
                        == 202);
        assertThat(replica.call("XLEN", stream)).isEqualTo("2");
    }

    private static void signal(String name, RedisServer server) throws Exception {
        assertThat(new ProcessBuilder("bash", "-c", "kill -" + name + " " + server.pid())
                        .start()
                        .waitFor())
                .isZero();
    }

    @Test
    void itWorksOnAClusterWithReplicas() throws Exception {
        List<RedisServer> nodes = new ArrayList<>();
        List<String> create = new ArrayList<>(List.of("--cluster", "create"));
        for (int n = 0; n < 6; n++) {
            nodes.add(hooks.box.closing(new RedisServer(
                    "--appendonly yes --repl-diskless-sync-delay 0 --cluster-node-timeout 120000 --cluster-enabled yes --cluster-port "
                            + Servers.freePort())));
            create.add("127.0.0.1:" + nodes.getLast().port);
        }
        create.addAll(List.of("--cluster-replicas", "1", "--cluster-yes"));
        assertThat(nodes.getFirst().call(create.toArray(String[]::new))).contains("All 16384 slots covered");
        for (RedisServer node : nodes) {
            eventually(
                    "the node is in step",
                    () -> node.call("CLUSTER", "INFO").contains("cluster_state:ok")
                            && node.call("INFO", "replication")
                                    .matches("(?s).*(state=online|master_link_status:up).*"));
        }
        hooks.box.set("TIDEMARK_REDIS_URL", nodes.getFirst().url()).set("QUARKUS_REDIS_CLIENT_TYPE", "cluster");
        List<String> names = List.of("a", "b", "c", "d");
        hooks.serve(names.stream()
                .map(name -> job(name, "durability: replicas, timeout: 3m"))
                .toArray(String[]::new));
        for (String name : names) {
            hooks.queue(name, events(1, 300));
            assertThat(hooks.post(
                                    name,
                                    events(1, 300),
                                    "Idempotency-Key",
                                    name + events(1, 300).hashCode())
                            .body())
                    .contains("\"repeated\":true");
        }
        for (String name : names) {
            receiver.awaitDelivered("/" + name, 300);
            hooks.awaitEmpty(name);
        }
    }
}
