package io.tidemark.transfer;

import java.util.Arrays;
import java.util.stream.LongStream;

/** A bag of hashes to take from. It holds those of a whole chunk, so it has no object for each. */
final class Hashes {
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
