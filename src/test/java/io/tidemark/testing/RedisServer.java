package io.tidemark.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.FileUtils;

/** A Redis of a test's own, on a free loopback port, with no login. */
public final class RedisServer implements AutoCloseable {
    /** Writes each change before it replies. With its usual everysec, Redis holds writes back while the disk is busy. */
    public static final String OUTLIVES_A_KILL = "--appendonly yes --appendfsync no";

    public final int port = Servers.freePort();

    private final Path folder = Files.createTempDirectory("tidemark-redis");
    private final List<String> command = new ArrayList<>();
    private Process process;

    /** The options are words such as {@code --appendonly yes}, separated by spaces. */
    public RedisServer(String options) throws IOException {
        // A server rewrites its file when its role changes, and a sentinel does not start without one.
        command.addAll(List.of(
                tool("redis-server"),
                Files.createFile(folder.resolve("redis.conf")).toString()));
        command.addAll(List.of("--bind", "127.0.0.1", "--port", "" + port, "--save", ""));
        command.addAll(List.of(options.split(" ", -1)));
        start();
    }

    public String url() {
        return "redis://127.0.0.1:" + port;
    }

    public long pid() {
        return process.pid();
    }

    /** Runs a command with redis-cli and returns what that prints. */
    public String call(String... words) {
        List<String> line = new ArrayList<>(List.of(tool("redis-cli"), "-h", "127.0.0.1", "-p", "" + port));
        line.addAll(List.of(words));
        try {
            Process client = new ProcessBuilder(line).redirectErrorStream(true).start();
            return new String(client.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public long usedMemory() {
        return Long.parseLong(call("INFO", "memory").replaceFirst("(?s).*?used_memory:(\\d+).*", "$1"));
    }

    /** As {@code kill -9}, and a start from the same files. */
    public void crash() throws IOException {
        kill();
        start();
    }

    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    /** The role is kept in its file, so it holds for later starts too. */
    public void startAsReplicaOf(RedisServer master) throws IOException {
        Files.writeString(
                folder.resolve("redis.conf"), "\nreplicaof 127.0.0.1 " + master.port + "\n", StandardOpenOption.APPEND);
        start();
    }

    public void start() throws IOException {
        process = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("log").toFile())
                .start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        Program.eventually("Redis answers", () -> {
            assertThat(process.isAlive())
                    .as(Files.readString(folder.resolve("log")))
                    .isTrue();
            return call("PING").equals("PONG");
        });
    }

    private static String tool(String name) {
        return Command.tool("tools", name).toString();
    }

    @Override
    public void close() throws IOException {
        kill();
        FileUtils.deleteQuietly(folder.toFile());
    }
}
