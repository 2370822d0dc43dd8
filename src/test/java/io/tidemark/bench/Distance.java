package io.tidemark.bench;

import io.tidemark.testing.Proxy;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;

/** Where the stores are: on loopback, or with {@code -Dlatency=20} behind proxies that add so many ms to a round trip. */
record Distance(int postgresPort, int mongoPort) {
    /** Points the program there. An alternative reaches its source by these ports. */
    static Distance setUp(Sandbox box) throws IOException {
        Distance distance = new Distance(reach(box, Servers.POSTGRES_PORT), reach(box, Servers.MONGODB_PORT));
        box.set("TIDEMARK_POSTGRES_URL", box.postgresUrl(distance.postgresPort()))
                .set("TIDEMARK_MONGODB_URL", "mongodb://127.0.0.1:" + distance.mongoPort())
                .set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(reach(box, Servers.CLICKHOUSE_PORT)))
                .set("TIDEMARK_REDIS_URL", "redis://:test@127.0.0.1:" + reach(box, Servers.REDIS_PORT));
        return distance;
    }

    /** For an alternative that is a client of PostgreSQL. */
    Connection postgres(Sandbox box) throws SQLException {
        Connection connection = box.closing(DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:" + postgresPort + "/" + box.name, "test", "test"));
        Sandbox.query(connection, "SET TIME ZONE 'UTC'");
        return connection;
    }

    static int reach(Sandbox box, int port) throws IOException {
        Duration latency = Duration.ofMillis(Race.size("latency", 0));
        return latency.isZero()
                ? port
                : box.closing(new Proxy(port).delayed(latency)).port();
    }
}
