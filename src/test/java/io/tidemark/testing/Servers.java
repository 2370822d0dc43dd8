package io.tidemark.testing;

import java.net.URI;
import java.nio.file.Path;

/** The servers that {@code ./dev up} starts. Tests use no others, whatever the environment says. */
public final class Servers {
    public static final int POSTGRES_PORT = 15432;
    public static final int REDIS_PORT = 16379;
    public static final int CLICKHOUSE_PORT = 18123;
    public static final int MONGODB_PORT = 17017;

    private Servers() {}

    /** Where {@code ./dev} keeps its tools and data. */
    public static Path home() {
        return Path.of(System.getenv().getOrDefault("TIDEMARK_DEV_HOME", ".dev"))
                .toAbsolutePath();
    }

    static URI clickHouse(String database) {
        return URI.create("http://127.0.0.1:" + CLICKHOUSE_PORT
                + "/?user=test&password=test&wait_end_of_query=1&async_insert=0&database=" + database);
    }

    /** A loopback port that nothing listens on. */
    public static int freePort() {
        try (var socket = new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        } catch (java.io.IOException e) {
            throw new java.io.UncheckedIOException(e);
        }
    }
}
