package io.tidemark.totals;

import io.tidemark.postgres.Postgres;
import java.time.Duration;

/** Transactions with the settings that totals rely on. */
record Database(Postgres postgres) {
    /** For a statement that cannot be made smaller. */
    static final Duration PATIENT = Duration.ofHours(1);

    <T> T transaction(Postgres.Use<T> use) {
        return transaction(PATIENT, use);
    }

    <T> T transaction(Duration timeout, Postgres.Use<T> use) {
        return postgres.transaction(timeout, session -> {
            session.defer(
                    "SET LOCAL row_security = off", // a policy that hides rows becomes an error, not a lower total
                    "SET LOCAL idle_in_transaction_session_timeout = '15s'", // a stopped process soon loses its locks
                    "SET LOCAL jit = off"); // compiling costs more than it saves on statements of this size
            return use.with(session);
        });
    }

    /** A transaction of one statement, in one round trip. */
    <T> T statement(Postgres.Use<T> use) {
        return transaction(session -> use.with(session.committing()));
    }
}
