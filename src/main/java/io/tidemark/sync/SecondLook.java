package io.tidemark.sync;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Sets;
import com.google.common.hash.Hashing;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Json;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.transfer.Outbox;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;

/**
 * Finds the changes that hid behind an event. A writer that queues with {@code ON CONFLICT DO NOTHING} leaves no trace
 * on an event that is pending, and may commit after its row was read. But from its insert to its end it holds a lock on
 * the outbox. So the keys of acknowledged events stay owed, in the ledger, until they have been read again after the
 * end of every transaction that held such a lock once the events were gone.
 */
final class SecondLook {
    /** A transaction changes its name when it is prepared, so all that are count as one, which is waited for always. */
    private static final String PREPARED = "prepared";

    private static final String WRITERS = """
            SELECT CASE WHEN pid IS NULL THEN '%s' ELSE virtualtransaction END
            FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
            WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
              AND relation = ANY (?::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(?::oid)))
              AND mode = 'RowExclusiveLock' AND application_name IS DISTINCT FROM 'tidemark'
            """.formatted(PREPARED);

    private static final Duration POLL = Duration.ofMillis(10);
    private static final int POLLS = 5;

    /**
     * A look that is owed. Its keys are a note of their own, so that only those which are due are read.
     *
     * @param writers those that are still open; empty until it is known who they are
     */
    record Debt(String id, Optional<Set<String>> writers) {}

    record Keys(List<List<String>> keys) {}

    /** Delivers keys again; returns what {@link Mirror#copy} does. */
    interface Look extends Function<List<List<String>>, Optional<Outcome>> {}

    private final Sync sync;
    private final Outbox outbox;
    private final String prefix;

    SecondLook(Sync sync, Outbox outbox) {
        this.sync = sync;
        this.outbox = outbox;
        // The keys mean nothing to another job, or to this one with another source.
        String subject = Json.write(List.of(
                sync.job(), sync.mapping().source().sql(), sync.mapping().keyList()));
        prefix = "second_look:" + Hashing.farmHashFingerprint64().hashString(subject, UTF_8) + ":";
    }

    /** Call it before the events of these keys are acknowledged. */
    Debt owe(Step step, List<List<String>> keys) {
        Debt debt = new Debt(UUID.randomUUID().toString(), Optional.empty());
        step.remember(prefix + debt.id(), debt);
        step.remember(keysNote(debt), new Keys(keys));
        step.save();
        return debt;
    }

    /** Call it once they are. Most writers end in a moment, and a look that is paid now needs no other. */
    void pay(Step step, Debt debt, List<List<String>> keys, Look look) {
        Set<String> open = writers();
        for (int poll = 0; poll < POLLS && !open.isEmpty(); poll++) {
            Uninterruptibles.sleepUninterruptibly(POLL);
            open = stillOpen(open, writers());
        }
        // A look that cannot be taken now stays owed.
        var _ = pay(step, debt, keys, open, look);
    }

    /** Looks again where a writer has ended. The caller must own all keys. */
    Optional<Outcome> payArrears(Step step, Look look) {
        List<Debt> debts = sync.notes().startingWith(prefix, Debt.class);
        Set<String> now = debts.isEmpty() ? Set.of() : writers();
        for (Debt debt : debts) {
            Set<String> open = stillOpen(debt.writers().orElse(now), now);
            if (!debt.writers().equals(Optional.of(open)) || open.contains(PREPARED)) {
                Optional<Outcome> instead = sync.notes()
                        .find(sync.job(), keysNote(debt), Keys.class)
                        .flatMap(note -> pay(step, debt, note.keys(), open, look));
                if (instead.isPresent()) {
                    return instead;
                }
            }
        }
        return Optional.empty();
    }

    private Optional<Outcome> pay(Step step, Debt debt, List<List<String>> keys, Set<String> open, Look look) {
        Optional<Outcome> instead = look.apply(keys);
        if (instead.isEmpty() && open.isEmpty()) {
            step.forget(sync.job(), prefix + debt.id());
            step.forget(sync.job(), keysNote(debt));
        } else if (instead.isEmpty()) {
            step.remember(prefix + debt.id(), new Debt(debt.id(), Optional.of(open)));
        }
        return instead;
    }

    private static Set<String> stillOpen(Set<String> earlier, Set<String> now) {
        return Set.copyOf(Sets.intersection(now, Sets.union(earlier, Set.of(PREPARED))));
    }

    private Set<String> writers() {
        long table = outbox.table().oid();
        return Set.copyOf(sync.postgres()
                .<List<String>>session(session -> session.list(WRITERS, row -> row.getString(1), table, table)));
    }

    private static String keysNote(Debt debt) {
        return "second_look_keys:" + debt.id();
    }
}
