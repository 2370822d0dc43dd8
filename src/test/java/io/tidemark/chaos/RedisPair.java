package io.tidemark.chaos;

import static io.tidemark.testing.Program.eventually;

import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A Redis master and its replica, behind a sentinel. */
final class RedisPair implements AutoCloseable {
    static final String NAME = "chaos";

    private final Path folder;
    private final int sentinel = Servers.freePort();
    private final Map<Integer, Process> processes = new HashMap<>();
    private final List<Integer> ports = List.of(Servers.freePort(), Servers.freePort());

    RedisPair(Path folder) throws IOException {
        this.folder = folder;
        String durable = "appendonly yes\nsave \"\"\nrepl-diskless-sync-delay 0\n";
        configure(ports.getFirst(), durable);
        configure(ports.getLast(), durable + "replicaof 127.0.0.1 " + ports.getFirst());
        configure(sentinel, """
                sentinel monitor %1$s 127.0.0.1 %2$d 1
                sentinel known-replica %1$s 127.0.0.1 %3$d
                sentinel down-after-milliseconds %1$s 2000
                sentinel failover-timeout %1$s 3000
                """.formatted(NAME, ports.getFirst(), ports.getLast()));
        for (int port : List.of(ports.getFirst(), ports.getLast(), sentinel)) {
            start(port);
        }
        awaitReplica();
    }

    String sentinelUrl() {
        return "redis://127.0.0.1:" + sentinel;
    }

    /** Both at once, as in a power cut, so that neither takes over. */
    void crashAndRestart() throws IOException {
        int master = master();
        int replica = other(master);
        kill(master);
        kill(replica);
        start(master);
        start(replica);
        awaitReplica();
    }

    void failOver() throws IOException {
        int old = master();
        kill(old);
        eventually("the replica takes over", () -> master() != old);
        Files.writeString(file(old), Files.readString(file(old)) + "\nreplicaof 127.0.0.1 " + other(old) + "\n");
        start(old);
        awaitReplica();
    }

    void cutConnections() {
        ask(master(), "CLIENT KILL TYPE normal");
    }

    void deleteLocks() {
        ask(
                master(),
                "EVAL \"for _, key in ipairs(redis.call('KEYS', 'tidemark:*:lock:*')) do redis.call('DEL', key) end\" 0");
    }

    private int master() {
        return Integer.parseInt(ask(sentinel, "SENTINEL get-master-addr-by-name " + NAME)
                .lines()
                .toList()
                .getLast());
    }

    private int other(int port) {
        return ports.get(1 - ports.indexOf(port));
    }

    private void awaitReplica() {
        eventually(
                "the replica is in step",
                () -> ask(other(master()), "INFO replication").contains("master_link_status:up")
                        && ask(master(), "INFO replication").contains("state=online"));
    }

    private void configure(int port, String settings) throws IOException {
        Path data = Files.createDirectory(folder.resolve("redis-" + port));
        Files.writeString(file(port), "bind 127.0.0.1\nport %d\ndir \"%s\"\n%s\n".formatted(port, data, settings));
    }

    private Path file(int port) {
        return folder.resolve("redis-" + port + "/redis.conf");
    }

    private void start(int port) throws IOException {
        ProcessBuilder server = new ProcessBuilder(
                        Servers.home() + "/tools/bin/redis-server", file(port).toString())
                .redirectOutput(ProcessBuilder.Redirect.DISCARD);
        if (port == sentinel) {
            server.command().add("--sentinel");
        }
        processes.put(port, server.start());
        eventually("Redis answers", () -> ask(port, "PING").equals("PONG"));
    }

    private void kill(int port) {
        processes.get(port).destroyForcibly().onExit().join();
    }

    private static String ask(int port, String command) {
        return Estate.run(
                Map.of("COMMAND", command),
                "bash",
                "-c",
                "\"$0\" -p %d <<<\"$COMMAND\" || true".formatted(port),
                Servers.home() + "/tools/bin/redis-cli");
    }

    @Override
    public void close() {
        processes.keySet().forEach(this::kill);
    }
}
