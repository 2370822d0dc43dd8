package io.tidemark.postgres;

import com.google.common.primitives.Ints;
import io.agroal.api.AgroalDataSource;
import io.quarkus.agroal.DataSource;
import io.tidemark.base.Setting;
import io.tidemark.base.Store;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;

/**
 * The user's PostgreSQL. Connects on first use, and throws every error as a {@code Fault}. Sessions are in UTC and
 * keep no state between transactions, so a pooler in transaction mode may stand in between.
 */
@Singleton
public class Postgres implements Store {
    @FunctionalInterface
    public interface Use<T> {
        T with(Session session) throws SQLException;
    }

    private interface Rollback extends AutoCloseable {
        @Override
        void close() throws SQLException;
    }

    /** How long a server may stay silent before it counts as gone. A network that drops packets gives no other sign. */
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(5);

    /** What a transaction gets beyond its timeout: for the server to report it, and for us between statements. */
    private static final Duration GRACE = Duration.ofSeconds(30);

    private final Instance<AgroalDataSource> pool;

    Postgres(@DataSource("source") Instance<AgroalDataSource> pool) {
        this.pool = pool;
    }

    /** Each statement commits by itself. */
    public <T> T session(Use<T> use) {
        Setting.POSTGRES_URL.required();
        try (Connection connection = pool.get().getConnection()) {
            connection.setNetworkTimeout(Runnable::run, (int) LONGEST_SILENCE.toMillis());
            return use.with(new Session(connection));
        } catch (SQLException e) {
            throw PostgresFaults.of(e, Setting.POSTGRES_URL);
        }
    }

    /** One read-committed transaction, each statement of which is cancelled after the timeout. */
    public <T> T transaction(Duration timeout, Use<T> use) {
        return transaction("READ COMMITTED", timeout, use);
    }

    /** One read-only transaction whose statements all see the same snapshot. */
    public <T> T snapshot(Duration timeout, Use<T> use) {
        return transaction("REPEATABLE READ, READ ONLY", timeout, use);
    }

    @Override
    public String name() {
        return "postgres";
    }

    @Override
    public Setting setting() {
        return Setting.POSTGRES_URL;
    }

    @Override
    public void ping() {
        session(session -> session.execute("SELECT 1"));
    }

    private <T> T transaction(String isolation, Duration timeout, Use<T> use) {
        return session(session -> {
            Connection connection = session.connection();
            long patience = timeout.plus(GRACE).toMillis();
            connection.setNetworkTimeout(Runnable::run, Ints.saturatedCast(patience));
            connection.setAutoCommit(false);
            // The pool would commit what is left open, by turning auto-commit on again.
            try (Rollback _ = connection::rollback) {
                session.defer(
                        "SET TRANSACTION ISOLATION LEVEL " + isolation,
                        "SET LOCAL statement_timeout = " + timeout.toMillis(),
                        "SET LOCAL idle_in_transaction_session_timeout = " + patience);
                T result = use.with(session);
                connection.commit();
                return result;
            }
        });
    }
}
