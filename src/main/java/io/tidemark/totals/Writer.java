package io.tidemark.totals;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import io.tidemark.base.Refusal;
import io.tidemark.postgres.Horizon;
import io.tidemark.run.Definition;
import io.tidemark.run.Step;
import java.util.List;
import java.util.Map;

/**
 * Writes totals, and keeps an owner that lost its lease from doing so, wherever the ledger is.
 *
 * <p>Each transaction holds an advisory lock on the target, totals and writes in one statement, and proves to the ledger
 * that it is the owner before it commits. An owner waits out the holders of that lock before it reads anything. So a
 * former owner either has committed before its successor reads, or fails its proof.
 */
record Writer(Rollup rollup) {
    private static final String CLAIM = "totals_target";

    /** What a job last wrote, and by which calendar. */
    record Claim(String to, String table, String calendar) {}

    /** Creates or alters the target if it needs that, after which its rollup differs from the given one. */
    static Writer open(Rollup rollup, Step step) {
        Writer writer = new Writer(rollup);
        writer.claim(step);
        if (rollup.target().changes().isEmpty()) {
            return writer;
        }
        rollup.database().transaction(session -> {
            // A wait for readers of the target would make later readers queue behind it.
            session.defer(writer.lock(""), "SET LOCAL lock_timeout = '2s'");
            Target.inspect(session, rollup.spec(), rollup.source()).changes().forEach(session::execute);
            step.save();
            return true;
        });
        return new Writer(Rollup.bind(rollup.definition(), rollup.database()));
    }

    /** For the lanes of one step of a run, which share the lock: their slices never overlap. */
    Sweep.Action together(Step step, Rules rules) {
        rollup.database().statement(session -> session.execute(lock("")));
        return writing(lock("_shared"), step, rules);
    }

    /** For a repair or a retry, which may go on beside a run. */
    Sweep.Action alone(Step step, Rules rules) {
        String job = rollup.definition().name();
        Watch.of(step.notes(), job).filter(watch -> !watch.isFor(rollup)).ifPresent(_ -> Watch.forget(step, job));
        return writing(lock(""), step, rules);
    }

    private Sweep.Action writing(String lock, Step step, Rules rules) {
        return (slice, timeout) -> rollup.database().transaction(timeout, session -> {
            session.defer(Horizon.DECLARE_WRITER, lock);
            List<Day> days = session.list(rollup.comparison(slice, rules).write(), rollup::readDay);
            if (days.stream().anyMatch(Day::isWritten)) {
                synchronized (step) {
                    step.save();
                }
            }
            return days;
        });
    }

    private String lock(String mode) {
        long key = Hashing.farmHashFingerprint64()
                .hashString("tidemark totals " + rollup.target().sql(), UTF_8)
                .asLong();
        return "SELECT pg_advisory_xact_lock" + mode + "(" + key + ")";
    }

    private void claim(Step step) {
        TotalsSpec spec = rollup.spec();
        boolean zoned = !rollup.source().day().type().equals(DaySql.DATE);
        Claim claim = new Claim(
                spec.to(),
                rollup.target().sql(),
                spec.unit() + (zoned ? " in " + rollup.days().zone().normalized() : ""));
        for (Map.Entry<String, Claim> entry :
                step.notes().all(CLAIM, Claim.class).entrySet()) {
            Claim earlier = entry.getValue();
            if (!earlier.table().equals(claim.table())) {
                continue;
            }
            if (!entry.getKey().equals(rollup.definition().name())) {
                refuseRival(entry.getKey(), earlier);
            } else if (earlier.equals(claim)) {
                return;
            } else if (!earlier.calendar().equals(claim.calendar()) && holdsHistory()) {
                throw new Refusal(
                        "%s holds totals by %s, and those that are closed or older than source_keeps cannot be recomputed by %s; name a new table in to"
                                .formatted(claim.table(), earlier.calendar(), claim.calendar()));
            }
        }
        step.remember(CLAIM, claim);
    }

    private boolean holdsHistory() {
        TotalsSpec spec = rollup.spec();
        return (spec.sourceKeeps().span().isPresent() || spec.closedAfter().isPresent())
                && rollup.target().exists()
                && !rollup.database().statement(rollup.target()::isEmpty);
    }

    private void refuseRival(String job, Claim claim) {
        Definition<?> other;
        try {
            other = rollup.definition().others().apply(job).definition();
        } catch (Refusal gone) {
            return;
        }
        if (other.enabled()
                && other.spec() instanceof TotalsSpec spec
                && spec.to().equals(claim.to())) {
            throw new Refusal(
                    "the job %s keeps %s, and two jobs would remove each other's totals; name another table in to"
                            .formatted(job, claim.table()));
        }
    }
}
