package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import java.util.function.Consumer;
import java.util.function.IntPredicate;

/** Gathers rows, or only their keys, and hands them on in blocks small enough to be looked up at once. */
final class Batch {
    private static final int MOST_ROWS = 50_000;
    private static final int MOST_VALUES = 500_000;
    private static final int MOST_BYTES = 8 << 20;

    private final Block gathered;
    private final int mostRows;
    private final Consumer<Block> next;

    /** {@code width} is the number of columns that a look-up will bring for each row. */
    Batch(Block empty, int width, Consumer<Block> next) {
        gathered = empty;
        mostRows = Math.min(MOST_ROWS, MOST_VALUES / width);
        this.next = next;
    }

    synchronized void add(Block rows, IntPredicate wanted) {
        for (int row = 0; row < rows.rows(); row++) {
            if (wanted.test(row)) {
                gathered.add(rows, row);
                if (gathered.rows() >= mostRows || gathered.bytes() >= MOST_BYTES) {
                    flush();
                }
            }
        }
    }

    synchronized void flush() {
        if (!gathered.isEmpty()) {
            next.accept(gathered);
            gathered.clear();
        }
    }
}
