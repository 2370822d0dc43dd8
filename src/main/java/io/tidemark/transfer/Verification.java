package io.tidemark.transfer;

import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.run.Activity;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.run.Verdict.Difference;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;

/**
 * Compares a target with its source, once.
 *
 * <p>The two stores order keys differently, and the target may not be sorted by the key at all, so rows are summed
 * into buckets by the hash of their key, in one pass over each side. Only the keys of buckets that differ are looked
 * at one by one: first those that the target has, and then, if that does not explain a bucket, those of the source.
 */
public final class Verification {
    private static final int BUCKETS = 1 << 19;
    private static final int MISFITS_AT_ONCE = 1_000;
    /** Past so many differences, one that both passes find may be counted twice. */
    private static final int KEYS_REMEMBERED = 500_000;

    private final Step step;
    private final Target target;
    private final Source source;
    private final Optional<Repair> repair;

    /** For each bucket, the source's rows less the target's. */
    private final long[] balance = new long[BUCKETS];

    private final AtomicLong compared = new AtomicLong();
    private final AtomicLong targetRows = new AtomicLong();
    private final List<Reject> misfits = new ArrayList<>();
    private final Set<Long> reported = new HashSet<>();
    private final List<Difference> listed = new ArrayList<>();
    private long differing;

    /** If the step has the option {@code repair}, what differs is rewritten through the writer. */
    public Verification(Step step, String job, Target target, Writer writer, Source source, Repair.Rules rules) {
        this.step = step;
        this.target = target;
        this.source = source;
        this.repair = step.options().get("repair").map(_ -> new Repair(step, job, target, writer, source, rules));
    }

    public Verdict run() {
        step.report(Activity.of("comparing", "summing both sides"));
        Together.run(List.of(
                () -> source.scan(rows -> tally(rows, 1, compared), this::misfit),
                () -> target.scan(rows -> tally(rows, -1, targetRows))));
        reportMisfits();

        int width = target.fields().size();
        Batch suspects = new Batch(target.newKeys(), width, this::examine);
        if (isUnbalanced()) {
            step.report(Activity.of("narrowing", "checking the target's rows in the buckets that differ"));
            boolean[] differs = unbalanced();
            Batch theirs = new Batch(target.newBlock(), width, rows -> explain(rows, suspects));
            target.scan(rows -> theirs.add(rows, within(differs, rows)));
            theirs.flush();
        }
        if (isUnbalanced()) {
            step.report(Activity.of("narrowing", "checking the source's rows in the buckets that differ"));
            boolean[] differs = unbalanced();
            source.scan(rows -> suspects.add(rows, within(differs, rows)), _ -> {});
        }
        suspects.flush();
        long repaired = repair.map(Repair::finish).orElse(0L);
        return new Verdict(compared.get(), differing, repaired, List.copyOf(listed));
    }

    private void tally(Block rows, int sign, AtomicLong count) {
        stopIfAsked();
        int[] buckets = new int[rows.rows()];
        long[] amounts = new long[rows.rows()];
        for (int row = 0; row < buckets.length; row++) {
            buckets[row] = bucket(rows.keyHash(row));
            amounts[row] = sign * rows.rowHash(row);
        }
        // In a loop of their own, the additions wait for memory all at once.
        synchronized (balance) {
            for (int row = 0; row < buckets.length; row++) {
                balance[buckets[row]] += amounts[row];
            }
        }
        count.addAndGet(rows.rows());
        step.count(sign > 0 ? rows.rows() : 0);
    }

    private static int bucket(long key) {
        return (int) key & (BUCKETS - 1);
    }

    private boolean isUnbalanced() {
        return Arrays.stream(balance).anyMatch(amount -> amount != 0);
    }

    private boolean[] unbalanced() {
        boolean[] differs = new boolean[BUCKETS];
        for (int bucket = 0; bucket < BUCKETS; bucket++) {
            differs[bucket] = balance[bucket] != 0;
        }
        return differs;
    }

    private IntPredicate within(boolean[] buckets, Block rows) {
        stopIfAsked();
        return row -> buckets[bucket(rows.keyHash(row))];
    }

    /** Takes these rows of the target, and the source's for their keys, out of the balance, and notes what differs. */
    private void explain(Block rows, Batch suspects) {
        Prints ours = new Prints(target.fields());
        Instant readAt = source.fetch(rows, (found, _) -> ours.add(found));
        Prints theirs = new Prints(target.fields());
        theirs.add(rows);
        Look look = new Look(ours, theirs, Look.standingsOf(rows, ours, source), readAt);
        Set<Long> seen = new HashSet<>();
        suspects.add(rows, row -> {
            long key = rows.keyHash(row);
            if (!seen.add(key)) {
                return false;
            }
            balance[bucket(key)] += theirs.of(key).sum() - ours.of(key).sum();
            return look.differs(key);
        });
    }

    /** A difference counts only if it stays as it is while the writes that are under way arrive. */
    private void examine(Block suspects) {
        Look first = Look.at(suspects, source, target);
        Set<Long> seen = new HashSet<>();
        Block unreported = suspects.keys(row -> {
            long key = suspects.keyHash(row);
            return seen.add(key) && !reported.contains(key) && first.differs(key);
        });
        Block missing = unreported.keys(row -> first.type(unreported.keyHash(row)) == Verdict.Type.MISSING);
        source.unwanted(missing).stream().forEach(row -> seen.remove(missing.keyHash(row)));
        Block keys = unreported.keys(row -> seen.contains(unreported.keyHash(row)));
        if (keys.isEmpty()) {
            return;
        }
        source.awaitDelivery();
        stopIfAsked();
        Look second = Look.at(keys, source, target);
        Block confirmed = keys.keys(row -> second.confirms(first, keys.keyHash(row)));
        for (int row = 0; row < confirmed.rows(); row++) {
            long key = confirmed.keyHash(row);
            if (second.type(key) == Verdict.Type.MISSING) {
                source.refuseUnwanted();
            }
            report(second.difference(key, Rejects.name(confirmed.key(row))));
            if (reported.size() < KEYS_REMEMBERED) {
                reported.add(key);
            }
        }
        repair.ifPresent(it -> it.rewrite(confirmed, second, targetRows.get()));
    }

    private synchronized void misfit(Reject reject) {
        misfits.add(reject);
        if (misfits.size() == MISFITS_AT_ONCE) {
            reportMisfits();
        }
    }

    /** A row that does not fit is missing from the target, unless its loss was accepted. */
    private synchronized void reportMisfits() {
        Set<String> waived = step.waived(misfits.stream().map(Reject::key).toList()).stream()
                .map(Reject::key)
                .collect(Collectors.toSet());
        for (Reject misfit : misfits) {
            if (!waived.contains(misfit.key())) {
                List<String> columns = misfit.column().isEmpty() ? List.of() : List.of(misfit.column());
                report(new Difference(Verdict.Type.MISSING, misfit.key(), columns));
                if (repair.isPresent() && differing <= MISFITS_AT_ONCE) {
                    step.reject(misfit);
                }
            }
        }
        misfits.clear();
    }

    private void report(Difference difference) {
        if (differing++ < Verdict.LISTED) {
            listed.add(difference);
        }
    }

    private void stopIfAsked() {
        if (step.stopping()) {
            throw Fault.passing("the verification was stopped before its end");
        }
    }
}
