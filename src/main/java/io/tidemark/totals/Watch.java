package io.tidemark.totals;

import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.time.Instant;
import java.util.Optional;

/**
 * What a job saw when it last looked for changes. All that it found then is in the totals or the {@link Backlog}.
 *
 * @param definition the {@linkplain Rollup#fingerprint fingerprint}
 * @param horizon rows stamped before it had been committed; empty if no such time is known
 * @param auditedTo where the rolling audit goes on
 * @param at the server's time
 */
record Watch(String definition, Optional<Instant> horizon, Counters counters, Instant auditedTo, Instant at) {

    private static final String NOTE = "totals_watch";

    static Optional<Watch> of(Notes notes, String job) {
        return notes.find(job, NOTE, Watch.class);
    }

    /** The next run recomputes every day. */
    static void forget(Step step, String job) {
        step.forget(job, NOTE);
    }

    /** Whoever writes by another definition must forget this watch, in case the job file is changed back. */
    boolean isFor(Rollup rollup) {
        return definition.equals(rollup.fingerprint());
    }

    void stage(Step step) {
        step.remember(NOTE, this);
    }
}
