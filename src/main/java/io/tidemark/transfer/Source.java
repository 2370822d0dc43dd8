package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import io.tidemark.run.Reject;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * The rows that a job should have put into its target, as a {@link Verification} needs them. Rows come in blocks of
 * the target's layout, of a few megabytes, which the source may use again once they were handed over.
 */
public interface Source {
    /** What a target's row is to the job, when the source has no row to deliver for its key. */
    enum Standing {
        /** None of its business: outside its scope, or history that the source is not meant to keep. */
        FOREIGN,
        /** Reported and never removed, since the source may have purged it. */
        STRAY,
        /** Reported, and removed by a repair. */
        REMOVABLE
    }

    /** Hands over every row, and a reject for each that does not fit. It may do so from several threads at once. */
    void scan(Consumer<Block> rows, Consumer<Reject> misfits);

    /**
     * Hands over the rows that fit and share a key with a row of the block, with the time at which they were read.
     *
     * @return that time
     */
    Instant fetch(Block keys, BiConsumer<Block, Instant> rows);

    /** The standing of each of these rows of the target, for which {@link #fetch} brought nothing. */
    List<Standing> judge(Block targetRows);

    /**
     * Whether a key for which {@link #fetch} brings so many rows can have no others, be they purged or outside the scope.
     * Only then may a repair remove what else the target holds under it.
     */
    boolean isWholeKey(int rows);

    /** Returns once changes that were on their way to the target, when it was called, have had time to arrive. */
    void awaitDelivery();

    /** The places of those rows, of a block of keys that the target lacks, which were never meant to be there. */
    default BitSet unwanted(Block keys) {
        return new BitSet();
    }

    /** Refuses to call a row missing, if nothing tells whether it belongs in the target. */
    default void refuseUnwanted() {}

    /**
     * For a repair: hands the rows with these keys to {@code insert}, as {@link #fetch} does. Should they prove to be
     * out of date once they have landed, their keys go to {@code delete} with the time of the later read.
     */
    default void send(Block keys, BiConsumer<Block, Instant> insert, BiConsumer<Block, Instant> delete) {
        fetch(keys, insert);
    }
}
