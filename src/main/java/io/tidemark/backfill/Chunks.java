package io.tidemark.backfill;

import com.google.common.base.Stopwatch;
import com.google.common.math.LongMath;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.run.Activity;
import io.tidemark.run.Outcome;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.transfer.ChunkSize;
import io.tidemark.transfer.Delivered;
import io.tidemark.transfer.KeyRanges;
import io.tidemark.transfer.KeyRanges.Range;
import io.tidemark.transfer.Merging;
import io.tidemark.transfer.Pace;
import io.tidemark.transfer.RowReader;
import io.tidemark.transfer.SpareBlocks;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.List;

/** Copies a range of keys, one chunk to a step. */
final class Chunks {
    /**
     * @param rest of the range
     * @param rows that it had when it was cut, or fewer; 0 once that has proved wrong
     */
    record Cursor(Range rest, long rows, boolean hadRows) {}

    /** {@code last} says that the chunk reaches the end of its range. */
    private record Chunk(Range keys, boolean last, RowReader.Read read) {}

    private final Backfill backfill;
    private final Pace pace;
    private final KeyRanges ranges;
    private final RowReader reader;
    private final Merging merging;
    private final ChunkSize size;
    private final SpareBlocks blocks;

    Chunks(Backfill backfill) {
        this.backfill = backfill;
        pace = backfill.spec().pace();
        ranges = new KeyRanges(backfill.mapping());
        reader = new RowReader(backfill.mapping());
        merging = new Merging(backfill.mapping());
        size = pace.chunkSize(backfill.throttle());
        blocks = new SpareBlocks(backfill.target(), size);
    }

    /** The rows of this many bytes that one chunk can take. */
    long rowsThatFit(long bytesPerRow) {
        return size.rowsThatFit(bytesPerRow);
    }

    Outcome copyNext(Step step) {
        return backfill.throttle()
                .hold(step)
                .or(() -> Delivered.awaitReplay(step, backfill.postgres(), backfill.target()))
                .orElseGet(() -> blocks.lend(
                        block -> copy(step, step.cursor(Cursor.class).orElseThrow(), block)));
    }

    private Outcome copy(Step step, Cursor cursor, Block block) {
        long most = size.rows();
        // Even parts, so that a range does not end in a sliver.
        long rows = cursor.rows() <= 0
                ? most
                : LongMath.divide(
                        cursor.rows(), LongMath.divide(cursor.rows(), most, RoundingMode.UP), RoundingMode.UP);
        Stopwatch reading = Stopwatch.createStarted();
        Chunk chunk;
        try {
            chunk = read(step, cursor, rows, block);
            size.took(rows, block.bytes(), reading.elapsed());
            if (!chunk.read().complete()) {
                return shrink(step, cursor, rows, block);
            }
            merging.refuseIn(block);
            List<Reject> refused =
                    backfill.writer().insert(step, block, chunk.read().at(), cursor.hadRows());
            step.count(block.rows() - refused.size());
        } catch (Fault fault) {
            if (fault.nature() != Fault.Nature.TOO_BIG || rows == 1) {
                throw fault;
            }
            size.halve(rows);
            step.advance(new Cursor(cursor.rest(), 0, cursor.hadRows()));
            return new Outcome.Hold(
                    fault.getMessage() + "; halving the chunk to %,d rows".formatted(size.rows()), Duration.ZERO);
        }
        chunk.read().rejects().forEach(step::reject);
        backfill.throttle().sent(step, block.rows());
        step.report(activity());
        if (chunk.last()) {
            backfill.writer().finish(step);
            return Outcome.DONE;
        }
        step.advance(new Cursor(
                cursor.rest().beyond(chunk.keys().through()), Math.max(0, cursor.rows() - rows), cursor.hadRows()));
        return Outcome.MORE;
    }

    private Chunk read(Step step, Cursor cursor, long rows, Block block) {
        String scope = backfill.spec().scope(step.runStarted()).condition();
        return backfill.postgres().transaction(pace.timeout(), session -> {
            Range rest = cursor.rest();
            Range keys = rows == cursor.rows()
                    ? rest
                    : ranges.keyAt(session, rest, rows).map(rest::upTo).orElse(rest);
            return new Chunk(
                    keys,
                    keys.equals(rest),
                    reader.read(session, ranges.condition(keys) + " AND " + scope, block, size.bytes()));
        });
    }

    /** The chunk did not fit in its block. */
    private Outcome shrink(Step step, Cursor cursor, long rows, Block block) {
        if (rows == 1 && cursor.rows() != 1) {
            throw Fault.lasting(
                    "the rows that share one key take more than %d MB; add a column to key that tells them apart"
                            .formatted(size.bytes() >> 20));
        }
        size.halve(block.isEmpty() ? rows : Math.min(rows, block.rows()));
        step.advance(new Cursor(cursor.rest(), 0, cursor.hadRows()));
        return Outcome.MORE;
    }

    Activity activity() {
        return Activity.of("copying", describe("copying"));
    }

    String describe(String verb) {
        return "%s %s to %s"
                        .formatted(
                                verb,
                                backfill.mapping().source().sql(),
                                backfill.target().name())
                + backfill.throttle().caveats();
    }
}
