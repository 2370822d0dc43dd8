package io.tidemark.testing;

import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** The servers that {@code ./dev up} starts. Tests use no others, whatever the environment says. */
public final class Servers {
    public static final int POSTGRES_PORT = port(home(), "postgres");
    public static final int REDIS_PORT = port(home(), "redis");
    public static final int CLICKHOUSE_PORT = port(home(), "clickhouse");
    public static final int MONGODB_PORT = port(home(), "mongodb");

    private static final int FIRST_FREE_PORT = 10_300;
    private static final int FREE_PORTS = 11_000;
    private static final AtomicInteger PORTS_TRIED =
            new AtomicInteger(ThreadLocalRandom.current().nextInt(FREE_PORTS));

    private Servers() {}

    /** Where {@code ./dev} keeps its tools and data. */
    public static Path home() {
        return Path.of(System.getenv().getOrDefault("TIDEMARK_DEV_HOME", ".dev"))
                .toAbsolutePath();
    }

    public static URI clickHouse(int port, String database) {
        return URI.create("http://127.0.0.1:" + port
                + "/?user=test&password=test&wait_end_of_query=1&async_insert=0&database=" + database);
    }

    /** A loopback port that stays free: no other test gets it, and the kernel hands out only higher ones. */
    public static int freePort() {
        while (true) {
            int port = FIRST_FREE_PORT + PORTS_TRIED.getAndIncrement() % FREE_PORTS;
            try (var _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return port;
            } catch (IOException taken) {
                // Another program has it: try the next.
            }
        }
    }

    /** The port of a server that {@code ./dev} started in this folder. */
    public static int port(Path home, String server) {
        try (Reader file = Files.newBufferedReader(home.resolve("ports"))) {
            Properties ports = new Properties();
            ports.load(file);
            return Integer.parseInt(ports.getProperty(server + "_port"));
        } catch (IOException e) {
            throw new UncheckedIOException("the servers are not set up: run ./dev up", e);
        }
    }
}
