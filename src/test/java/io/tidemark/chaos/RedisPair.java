package io.tidemark.chaos;

import static io.tidemark.testing.Program.eventually;

import io.tidemark.testing.Program;
import io.tidemark.testing.RedisServer;
import java.io.IOException;
import java.time.Duration;

/** A Redis master and its replica, behind a sentinel. */
final class RedisPair implements AutoCloseable {
    static final String NAME = "chaos";

    private static final String DURABLE = RedisServer.OUTLIVES_A_KILL + " --repl-diskless-sync-delay 0";

    private final RedisServer first = new RedisServer(DURABLE);
    private final RedisServer second = new RedisServer(DURABLE);
    private final RedisServer sentinel;

    RedisPair() throws IOException {
        follow(second, first);
        sentinel = new RedisServer("--sentinel");
        sentinel.call("SENTINEL", "MONITOR", NAME, "127.0.0.1", "" + first.port, "1");
        sentinel.call("SENTINEL", "SET", NAME, "failover-timeout", "3000");
        failOverAfter(Program.PATIENCE);
        eventually(
                "the sentinel knows the replica",
                () -> sentinel.call("SENTINEL", "REPLICAS", NAME).contains(":" + second.port));
    }

    String sentinelUrl() {
        return sentinel.url();
    }

    /** Both at once, as in a power cut, so that neither takes over. */
    void crashAndRestart() throws IOException {
        RedisServer master = master();
        master.kill();
        other(master).kill();
        master.start();
        other(master).start();
        awaitReplica();
    }

    void failOver() throws IOException {
        RedisServer old = master();
        old.kill();
        failOverAfter(Duration.ofSeconds(2));
        eventually("the replica takes over", () -> master() != old);
        failOverAfter(Program.PATIENCE);
        old.startAsReplicaOf(other(old));
        awaitReplica();
    }

    /** A master that is only slow to start must keep its place: whatever it accepted alone would go with it. */
    private void failOverAfter(Duration silence) {
        sentinel.call("SENTINEL", "SET", NAME, "down-after-milliseconds", String.valueOf(silence.toMillis()));
    }

    void cutConnections() {
        master().call("CLIENT", "KILL", "TYPE", "normal");
    }

    void deleteLocks() {
        master().call(
                        "EVAL",
                        "for _, key in ipairs(redis.call('KEYS', 'tidemark:*:lock:*')) do redis.call('DEL', key) end",
                        "0");
    }

    private RedisServer master() {
        return sentinel.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", NAME).endsWith("\n" + first.port) ? first : second;
    }

    private RedisServer other(RedisServer server) {
        return server == first ? second : first;
    }

    private void awaitReplica() {
        eventually("the replica is in step", () -> isInStep(other(master()), master()));
    }

    private static boolean isInStep(RedisServer replica, RedisServer master) {
        return replica.call("INFO", "replication").contains("master_link_status:up")
                && replica.call("INFO", "persistence").contains("aof_rewrite_in_progress:0\r\naof_rewrite_scheduled:0")
                && master.call("INFO", "replication").contains("state=online");
    }

    private static void follow(RedisServer replica, RedisServer master) throws IOException {
        replica.kill();
        replica.startAsReplicaOf(master);
        eventually("the replica is in step", () -> isInStep(replica, master));
    }

    @Override
    public void close() throws IOException {
        sentinel.close();
        first.close();
        second.close();
    }
}
