package io.tidemark.run.ledger;

import com.google.common.base.Throwables;
import io.agroal.api.AgroalDataSource;
import io.quarkus.narayana.jta.QuarkusTransaction;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Setting;
import io.tidemark.base.Store;
import io.tidemark.postgres.PostgresFaults;
import io.tidemark.postgres.PostgresUrl;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import jakarta.persistence.LockModeType;
import jakarta.transaction.RollbackException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.flywaydb.core.Flyway;
import org.jspecify.annotations.Nullable;

/** The schema {@code tidemark}: transactions on it, and its creation, which waits for the first write. */
@Singleton
public class Ledger implements Store {
    /** The number of the latest migration. Asking Flyway at every start would cost more than a small job does. */
    static final int VERSION = 1;

    /** A process that is stopped inside a transaction must not keep the job's row from its successor. */
    private static final String BOUND_TRANSACTION =
            "SELECT set_config('idle_in_transaction_session_timeout', '10s', true)";

    private final Instance<AgroalDataSource> pool;
    private final Instance<Flyway> flyway;
    private volatile @Nullable String installation;

    Ledger(Instance<AgroalDataSource> pool, Instance<Flyway> flyway) {
        this.pool = pool;
        this.flyway = flyway;
    }

    /** Runs a query, or returns {@code ifAbsent} where no ledger has been created yet. */
    public <T> T read(Supplier<T> query, T ifAbsent) {
        return installation == null && version() == 0 ? ifAbsent : open(query);
    }

    /** One transaction that holds the job's row, so that all writes for one job are in order. */
    public <T> T write(String job, Function<JobRow, T> change) {
        return open(() -> {
            Sql.list(String.class, BOUND_TRANSACTION);
            JobRow row = JobRow.findById(job, LockModeType.PESSIMISTIC_WRITE);
            if (row == null) {
                Sql.execute("INSERT INTO tidemark.job (name) VALUES (?1) ON CONFLICT DO NOTHING", job);
                row = JobRow.findById(job, LockModeType.PESSIMISTIC_WRITE);
            }
            return change.apply(row);
        });
    }

    public void update(String job, Consumer<JobRow> change) {
        write(job, row -> {
            change.accept(row);
            return true;
        });
    }

    /** Tells this ledger from others that share a store. */
    public String installation() {
        return Objects.requireNonNullElseGet(installation, this::prepare);
    }

    @Override
    public String name() {
        return "ledger";
    }

    @Override
    public Setting setting() {
        return PostgresUrl.ledger();
    }

    @Override
    public void ping() {
        open(() -> Sql.list(Integer.class, "SELECT 1"));
    }

    private <T> T open(Supplier<T> work) {
        installation();
        return transaction(work);
    }

    private synchronized String prepare() {
        int version = version();
        if (version > VERSION) {
            throw new Refusal("the ledger was written by a later release of Tidemark; upgrade this one");
        }
        if (version < VERSION) {
            guarded(this::migrate);
        }
        String id = transaction(() ->
                Sql.list(String.class, "SELECT id FROM tidemark.installation").getFirst());
        installation = id;
        return id;
    }

    private int version() {
        return transaction(() -> Sql.list(Boolean.class, "SELECT to_regclass('tidemark.installation') IS NULL")
                        .getFirst()
                ? 0
                : Sql.list(Integer.class, "SELECT coalesce(max(version::int), 0) FROM tidemark.flyway_schema_history")
                        .getFirst());
    }

    /** Flyway's own lock does not cover the creation of the schema, for which several new pods race. */
    private int migrate() {
        try (Connection connection = pool.get().getConnection();
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(false);
            statement.execute("SELECT pg_advisory_xact_lock(hashtext('tidemark migration'))");
            int applied = flyway.get().migrate().migrationsExecuted;
            connection.commit();
            return applied;
        } catch (SQLException e) {
            throw PostgresFaults.of(e, setting());
        }
    }

    private <T> T transaction(Supplier<T> work) {
        return guarded(() -> QuarkusTransaction.requiringNew().call(work::get));
    }

    private <T> T guarded(Supplier<T> work) {
        setting().required();
        try {
            return work.get();
        } catch (RuntimeException e) {
            for (Throwable cause : Throwables.getCausalChain(e)) {
                if (cause instanceof Fault fault) {
                    throw fault;
                }
                if (cause instanceof SQLException sql) {
                    throw PostgresFaults.of(sql, setting());
                }
                if (cause instanceof RollbackException) {
                    throw Fault.passing(
                            "PostgreSQL (" + setting().variable() + "): the connection failed during a commit");
                }
            }
            throw e;
        }
    }
}
