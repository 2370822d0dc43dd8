package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import io.tidemark.run.Options;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Step;
import io.tidemark.run.Verdict;
import io.tidemark.transfer.Source.Standing;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Rewrites the rows that a {@link Verification} found to differ, through the job's own writer. */
public final class Repair {
    /** Says that rows were sent again or removed, and that the summing views have not been rebuilt since. */
    private static final String VIEWS_ARE_STALE = "views_are_stale";

    /** Strays are held back up to this size, so that a repair that would remove too many removes none. */
    private static final long MOST_BYTES_HELD = 16 << 20;

    /** The job's keys {@code max_removed} and {@code rebuild_views}, and the views that the second is about. */
    public record Rules(RemovalLimit maxRemoved, SummingViews views, Optional<Boolean> rebuildViews) {}

    private final Step step;
    private final String job;
    private final Target target;
    private final Writer writer;
    private final Source source;
    private final Rules rules;
    private final List<Block> held = new ArrayList<>();
    private long strayRows;
    private long repaired;

    Repair(Step step, String job, Target target, Writer writer, Source source, Rules rules) {
        this.step = step;
        this.job = job;
        this.target = target;
        this.writer = writer;
        this.source = source;
        this.rules = rules;
    }

    void rewrite(Block keys, Look look, long targetRows) {
        Block strays = keys.keys(row -> look.standings().get(keys.keyHash(row)) == Standing.REMOVABLE);
        for (int row = 0; row < strays.rows(); row++) {
            strayRows += look.theirs().of(strays.keyHash(row)).rows();
        }
        rules.maxRemoved().check(target.name().toString(), strayRows, targetRows, step.options());
        Block changed = keys.keys(row -> look.type(keys.keyHash(row)) == Verdict.Type.CHANGED);
        if (!changed.isEmpty() || !strays.isEmpty()) {
            touchViews();
        }
        held.add(strays);
        if (held.stream().mapToLong(Block::bytes).sum() > MOST_BYTES_HELD) {
            removeStrays();
        }

        Block wanted = keys.keys(row -> look.type(keys.keyHash(row)) != Verdict.Type.STRAY);
        // Sending is enough where a row is missing, or a Replacing table takes the new row for the old.
        Block stubborn = send(wanted);
        Block clearable = stubborn.keys(row -> {
            int ours = look.ours().of(stubborn.keyHash(row)).rows();
            return ours == look.theirs().of(stubborn.keyHash(row)).rows() || source.isWholeKey(ours);
        });
        delete(clearable, look.readAt());
        repaired += wanted.rows()
                - stubborn.rows()
                + clearable.rows()
                - send(clearable).rows();
    }

    /** Returns how many keys were put right. */
    long finish() {
        removeStrays();
        if (step.notes().find(job, VIEWS_ARE_STALE, Boolean.class).isPresent()) {
            step.forget(job, VIEWS_ARE_STALE);
            step.launch(rules.views().rebuilds(Options.NONE));
        }
        return repaired;
    }

    private void touchViews() {
        rules.views().guard(rules.rebuildViews());
        if (rules.rebuildViews().orElse(false)) {
            step.remember(VIEWS_ARE_STALE, true);
            step.save();
        }
    }

    /** Sends the source's rows for these keys, and returns the keys that differ all the same. */
    private Block send(Block keys) {
        if (keys.isEmpty()) {
            return keys;
        }
        source.send(
                keys,
                (rows, readAt) -> {
                    writer.insertLacking(step, rows, readAt);
                    step.save();
                },
                this::delete);
        Look after = Look.at(keys, source, target);
        return keys.keys(
                row -> after.differs(keys.keyHash(row)) && after.type(keys.keyHash(row)) != Verdict.Type.STRAY);
    }

    private void removeStrays() {
        for (Block keys : held) {
            if (!keys.isEmpty()) {
                // Time has passed, in which the source may have gained one of them.
                Look now = Look.at(keys, source, target);
                delete(keys.keys(row -> now.standings().get(keys.keyHash(row)) == Standing.REMOVABLE), now.readAt());
                Look after = Look.at(keys, source, target);
                repaired += keys.keys(row -> !after.differs(keys.keyHash(row))).rows();
            }
        }
        held.clear();
    }

    private void delete(Block keys, Instant notAfter) {
        writer.delete(step, keys, notAfter);
    }
}
