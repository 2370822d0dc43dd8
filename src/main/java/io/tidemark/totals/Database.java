package io.tidemark.totals;

import io.tidemark.postgres.Postgres;
import java.time.Duration;

/** Transactions with the settings that totals rely on. */
record Database(Postgres postgres) {
    /** For a statement that cannot be made smaller. */
    static final Duration PATIENT = Duration.ofHours(1);

    /**
     * A policy that hides rows becomes an error instead of a lower total; a stopped process soon loses its locks; and
     * compiling costs more than it saves on statements of this size.
     */
    private static final String SETTINGS =
            "SET LOCAL row_security = off; SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL jit = off";

    <T> T transaction(Postgres.Use<T> use) {
        return transaction(PATIENT, use);
    }

    <T> T transaction(Duration timeout, Postgres.Use<T> use) {
        return postgres.transaction(timeout, session -> {
            session.execute(SETTINGS);
            return use.with(session);
        });
    }
}
