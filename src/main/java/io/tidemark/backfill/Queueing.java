package io.tidemark.backfill;

import com.google.common.base.Stopwatch;
import io.tidemark.base.Fault;
import io.tidemark.run.Activity;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.transfer.ChunkSize;
import io.tidemark.transfer.KeyRanges;
import io.tidemark.transfer.KeyRanges.Range;
import io.tidemark.transfer.Outbox;
import io.tidemark.transfer.Pace;
import io.tidemark.transfer.Queued;

/** The steps of a backfill with {@code via}. A chunk that is queued twice is delivered once all the same. */
final class Queueing {
    private static final String UNIQUE_VIOLATION = "23505";

    private final Backfill backfill;
    private final Via via;
    private final Pace pace;
    private final KeyRanges ranges;
    private final ChunkSize size;
    /** A plain insert costs much less than an upsert, so it serves until an old event is in its way. */
    private volatile boolean upsert;

    Queueing(Backfill backfill, Via via) {
        this.backfill = backfill;
        this.via = via;
        pace = backfill.spec().pace();
        ranges = new KeyRanges(backfill.mapping());
        size = pace.chunkSize(backfill.throttle());
    }

    void announce(Step step, boolean hadRows) {
        step.remember(
                Queued.NOTE,
                new Queued(
                        via.sync(), step.run(), backfill.spec().rebuildViews().filter(_ -> hadRows), false));
    }

    Outcome queueNext(Step step) {
        return backfill.throttle().hold(step).orElseGet(() -> {
            long rows = size.rows();
            boolean plain = !upsert;
            try {
                return queue(step, step.cursor(Chunks.Cursor.class).orElseThrow(), rows, plain);
            } catch (Fault fault) {
                if (plain && fault.code().equals(UNIQUE_VIOLATION)) {
                    upsert = true;
                } else if (fault.nature() == Fault.Nature.TOO_BIG && rows > 1) {
                    size.halve(rows);
                } else {
                    throw fault;
                }
                return Outcome.MORE;
            }
        });
    }

    private Outcome queue(Step step, Chunks.Cursor cursor, long rows, boolean plain) {
        record Chunk(Range keys, long events) {}
        Range rest = cursor.rest();
        boolean fits = cursor.rows() > 0 && cursor.rows() <= rows;
        String scope = backfill.spec().scope(step.runStarted()).condition();
        Stopwatch time = Stopwatch.createStarted();
        Chunk chunk = backfill.postgres().transaction(pace.timeout(), session -> {
            session.defer("SET LOCAL jit = off", Outbox.GIVE_WAY);
            Range keys = fits
                    ? rest
                    : ranges.keyAt(session, rest, rows).map(rest::upTo).orElse(rest);
            return new Chunk(
                    keys,
                    session.committing()
                            .execute(via.insert(ranges.condition(keys) + " AND " + scope)
                                    + (plain ? "" : via.onConflict())));
        });
        size.took(fits ? cursor.rows() : rows, 0, time.elapsed());
        backfill.throttle().sent(step, chunk.events());
        step.count(chunk.events());
        step.report(Activity.of(
                "queueing", "queueing events in " + via.outbox().table().sql()));
        step.advance(new Chunks.Cursor(
                rest.beyond(chunk.keys().through()), Math.max(0, cursor.rows() - rows), cursor.hadRows()));
        return chunk.keys().equals(rest) ? Outcome.DONE : Outcome.MORE;
    }

    /** The flag stays up. */
    Outcome finish(Step step) {
        step.notes()
                .find(backfill.job(), Queued.NOTE, Queued.class)
                .ifPresent(note ->
                        step.remember(Queued.NOTE, new Queued(note.sync(), note.run(), note.rebuildViews(), true)));
        step.report(Activity.of(
                "queued", "queued its rows for " + via.sync() + ", which lowers the flag once it has delivered them"));
        return Outcome.DONE;
    }
}
