package io.tidemark.run.ledger;

import com.google.common.base.Throwables;
import io.agroal.api.AgroalDataSource;
import io.quarkus.hibernate.orm.panache.Panache;
import io.quarkus.narayana.jta.QuarkusTransaction;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Setting;
import io.tidemark.base.Store;
import io.tidemark.postgres.PostgresFaults;
import io.tidemark.postgres.PostgresUrl;
import jakarta.enterprise.context.control.ActivateRequestContext;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import jakarta.transaction.RollbackException;
import jakarta.transaction.Transactional;
import jakarta.transaction.Transactional.TxType;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import java.util.Optional;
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
    private static final String BOUND = "set_config('idle_in_transaction_session_timeout', '10s', true)";

    private static final String LOCK_JOB =
            "SELECT j.* FROM tidemark.job j, " + BOUND + " WHERE name = ?1 FOR UPDATE OF j";

    /** All three are locked, since after waiting for the first PostgreSQL reads only the locked rows anew. */
    private static final String LOCK_JOB_RUN_AND_UNIT = """
            SELECT {j.*}, {r.*}, {u.*} FROM tidemark.job j, tidemark.run r, tidemark.unit u, %s
            WHERE j.name = u.job AND r.id = u.run AND u.id = ?1 FOR UPDATE OF j, r, u
            """.formatted(BOUND);

    private final Instance<AgroalDataSource> pool;
    private final Instance<Flyway> flyway;
    private volatile @Nullable String installation;

    Ledger(Instance<AgroalDataSource> pool, Instance<Flyway> flyway) {
        this.pool = pool;
        this.flyway = flyway;
    }

    /** Runs queries, each by itself, or returns {@code ifAbsent} where no ledger has been created yet. */
    public <T> T read(Supplier<T> query, T ifAbsent) {
        return installation != null || open(false).isPresent() ? guarded(() -> outsideTransaction(query)) : ifAbsent;
    }

    /** One transaction that holds the job's row, so that all writes for one job are in order. */
    public <T> T write(String job, Function<JobRow, T> change) {
        return transaction(() -> change.apply(lock(job)));
    }

    /** As {@link #write(String, Function)} for the unit's job, with the unit and its run read in the same round trip. */
    public <T> T write(UnitRow unit, Function<JobRow, T> change) {
        return transaction(() -> {
            boolean locked = unit.run != null
                    && !Panache.getSession()
                            .createNativeQuery(LOCK_JOB_RUN_AND_UNIT, Object[].class)
                            .addEntity("j", JobRow.class)
                            .addEntity("r", RunRow.class)
                            .addEntity("u", UnitRow.class)
                            .setParameter(1, unit.id)
                            .getResultList()
                            .isEmpty();
            return change.apply(locked ? JobRow.findById(unit.job) : lock(unit.job));
        });
    }

    private static JobRow lock(String job) {
        return Sql.list(JobRow.class, LOCK_JOB, job).stream().findFirst().orElseGet(() -> {
            Sql.execute("INSERT INTO tidemark.job (name) SELECT ?1 FROM " + BOUND + " ON CONFLICT DO NOTHING", job);
            return Sql.list(JobRow.class, LOCK_JOB, job).getFirst();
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
        return Objects.requireNonNullElseGet(installation, () -> open(true).orElseThrow());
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
        installation();
        guarded(() -> outsideTransaction(() -> Sql.list(Integer.class, "SELECT 1")));
    }

    /** Brings the schema up to date and returns the installation. Empty if there is none, and none is to be created. */
    private synchronized Optional<String> open(boolean create) {
        if (installation == null) {
            int version = guarded(() -> outsideTransaction(Ledger::version));
            if (version > VERSION) {
                throw new Refusal("the ledger was written by a later release of Tidemark; upgrade this one");
            }
            if (version == 0 && !create) {
                return Optional.empty();
            }
            if (version < VERSION) {
                guarded(this::migrate);
            }
            installation = guarded(() -> outsideTransaction(
                    () -> Sql.texts("id", "FROM tidemark.installation").getFirst()));
        }
        return Optional.of(installation);
    }

    private static int version() {
        return Sql.list(Boolean.class, "SELECT to_regclass('tidemark.installation') IS NULL")
                        .getFirst()
                ? 0
                : Sql.list(Integer.class, "SELECT coalesce(max(version::int), 0) FROM tidemark.flyway_schema_history")
                        .getFirst();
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
        installation();
        return guarded(() -> QuarkusTransaction.requiringNew().call(work::get));
    }

    /** A transaction would add a round trip and no consistency, as each of its statements has a snapshot of its own. */
    @ActivateRequestContext
    @Transactional(TxType.NOT_SUPPORTED)
    <T> T outsideTransaction(Supplier<T> query) {
        try {
            return query.get();
        } finally {
            Panache.getSession().clear(); // an HTTP request keeps its session for the next read
        }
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
