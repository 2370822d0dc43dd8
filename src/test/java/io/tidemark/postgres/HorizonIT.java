package io.tidemark.postgres;

import static io.tidemark.testing.Sandbox.query;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.base.Refusal;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** On a server of its own, since the shared one has no prepared transactions and its roles are everybody's. */
class HorizonIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final int port = Servers.freePort();

    @Test
    void staysBehindEveryTransactionThatMayStillCommitARow() throws Exception {
        startServer();
        Session ours = new Session(connect("postgres", "test", "tidemark"));
        Connection application = connect("postgres", "test", "shop");
        query(application, "CREATE ROLE limited LOGIN; CREATE TABLE t (at timestamptz)");

        begin(connect("template1", "test", "shop"));
        Connection ourOther = connect("postgres", "test", "tidemark");
        Instant ourStart = begin(ourOther);
        Instant start = begin(application);
        assertThat(Horizon.find(ours))
                .as("not held by another database or by us")
                .contains(start);

        query(ourOther, Horizon.DECLARE_WRITER);
        assertThat(Horizon.find(ours)).contains(ourStart);
        query(ourOther, "COMMIT");

        query(application, "INSERT INTO t VALUES (now()); PREPARE TRANSACTION 'slow'");
        assertThat(Horizon.find(ours)).isEmpty();
        query(application, "COMMIT PREPARED 'slow'");
        assertThat(Horizon.find(ours).orElseThrow()).isAfter(start);

        Session limited = new Session(connect("postgres", "limited", "tidemark"));
        assertThatThrownBy(() -> Horizon.find(limited))
                .isInstanceOf(Refusal.class)
                .hasMessageEndingWith("GRANT pg_read_all_stats TO limited");
        query(application, "GRANT pg_read_all_stats TO limited");
        Instant later = begin(application);
        assertThat(Horizon.find(limited)).contains(later);

        query(application, "SET track_activities = off");
        query(application, "SELECT 1");
        assertThatThrownBy(() -> Horizon.find(ours)).hasMessageContaining("track_activities");
    }

    private static Instant begin(Connection connection) {
        query(connection, "BEGIN");
        return new Session(connection)
                .list("SELECT now()", row -> row.getObject(1, OffsetDateTime.class))
                .getFirst()
                .toInstant();
    }

    private Connection connect(String database, String user, String application) throws SQLException {
        return box.closing(DriverManager.getConnection("jdbc:postgresql://127.0.0.1:%d/%s?user=%s&ApplicationName=%s"
                .formatted(port, database, user, application)));
    }

    private void startServer() throws Exception {
        control("initdb", "--options=--username=test --no-sync --no-locale");
        box.closing(() -> control("stop", "--mode=immediate"));
        control(
                "start",
                "--log=data/log",
                "--timeout=180",
                "--options=-p " + port
                        + " -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_prepared_transactions=1");
    }

    private void control(String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of(
                Path.of("scripts/as-user.sh").toAbsolutePath().toString(),
                Servers.home().resolve("tools/bin/pg_ctl").toString(),
                "--pgdata=data"));
        command.addAll(List.of(arguments));
        Path output = box.folder.resolve("pg_ctl.txt");
        int code = new ProcessBuilder(command)
                .directory(box.folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start()
                .waitFor();
        assertThat(code).as(Files.readString(output)).isZero();
    }
}
