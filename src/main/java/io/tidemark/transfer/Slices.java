package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import java.util.function.Consumer;

/** Cuts a block for work that makes several copies of what it is given. */
final class Slices {
    private Slices() {}

    /**
     * Hands over blocks of about so many bytes at most. Rows that share a key are in one. If none do, each slice is a
     * run of neighbours, which the target finds in few of its granules.
     */
    static void of(Block rows, long bytes, Consumer<Block> consumer) {
        long count = 1 + rows.bytes() / bytes;
        if (count == 1) {
            consumer.accept(rows);
            return;
        }
        boolean distinct = rows.hasRisingKeys() || !Hashes.repeat(rows.rows(), rows::keyHash);
        for (long slice = 0; slice < count; slice++) {
            long wanted = slice;
            consumer.accept(rows.filter(
                    row -> wanted == (distinct ? row * count / rows.rows() : Math.floorMod(rows.keyHash(row), count))));
        }
    }
}
