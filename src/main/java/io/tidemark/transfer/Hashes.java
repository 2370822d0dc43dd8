package io.tidemark.transfer;

import java.util.Arrays;
import java.util.function.IntToLongFunction;
import java.util.stream.LongStream;

/** A bag of hashes to take from. It holds those of a whole chunk, so it has no object for each. */
public final class Hashes {
    private final long[] distinct;
    private final int[] counts;
    private int size;

    Hashes(LongStream hashes) {
        distinct = hashes.toArray();
        Arrays.sort(distinct);
        counts = new int[distinct.length];
        for (long hash : distinct) {
            if (size == 0 || distinct[size - 1] != hash) {
                distinct[size++] = hash;
            }
            counts[size - 1]++;
        }
    }

    /** Whether two of so many rows have one hash.  It may run on every row that is copied, and sorting would cost more. */
    public static boolean repeat(int rows, IntToLongFunction hashOfRow) {
        long[] slots = new long[4 * Integer.highestOneBit(rows)];
        int mask = slots.length - 1;
        for (int row = 0; row < rows; row++) {
            long hash = hashOfRow.applyAsLong(row);
            long stored = hash | Long.MIN_VALUE; // 0 marks a free slot
            int slot = (int) hash & mask;
            for (; slots[slot] != 0; slot = (slot + 1) & mask) {
                if (slots[slot] == stored) {
                    return true;
                }
            }
            slots[slot] = stored;
        }
        return false;
    }

    boolean isEmpty() {
        return size == 0;
    }

    boolean contains(long hash) {
        int place = Arrays.binarySearch(distinct, 0, size, hash);
        return place >= 0 && counts[place] > 0;
    }

    /** Takes one out, if there is one left. */
    boolean remove(long hash) {
        int place = Arrays.binarySearch(distinct, 0, size, hash);
        return place >= 0 && counts[place]-- > 0;
    }
}
