package io.tidemark.clickhouse;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/** Writes strings as {@code LowCardinality(String)}, which spares ClickHouse a look-up for each. */
final class Dictionary {
    /** LowCardinality's flags for a block that brings its own dictionary and indexes it with 32 bits. */
    private static final long OWN_DICTIONARY = 0x602;

    private final TextVector words = new TextVector(ChType.parse("String"));
    private final Bytes indexes = new Bytes();
    /** Open addressing, at most half full. A slot holds a word's number plus one. */
    private int[] slots = new int[64];

    void write(TextVector values, OutputStream out) throws IOException {
        words.truncate(0);
        Arrays.fill(slots, 0);
        words.putZero(); // ClickHouse expects the empty string first
        slots[slotOf(words, 0)] = 1;
        indexes.size = 0;
        indexes.putNumber(values.size(), Long.BYTES);
        indexes.expect(1 + values.size() / 2.0);
        for (int row = 0; row < values.size(); row++) {
            int slot = slotOf(values, row);
            indexes.putNumber(slots[slot] == 0 ? add(values, row, slot) : slots[slot] - 1, Integer.BYTES);
        }
        Bytes header = new Bytes();
        header.putNumber(1, Long.BYTES); // the version of the layout
        header.putNumber(OWN_DICTIONARY, Long.BYTES);
        header.putNumber(words.size(), Long.BYTES);
        header.writeTo(out);
        words.write(out);
        indexes.writeTo(out);
    }

    /** The slot that holds the value, or else the free one that should. */
    private int slotOf(TextVector values, int row) {
        int mask = slots.length - 1;
        int slot = (int) Vector.mix(0, values.hash(row)) & mask;
        while (slots[slot] != 0 && !values.same(row, words, slots[slot] - 1)) {
            slot = (slot + 1) & mask;
        }
        return slot;
    }

    private int add(TextVector values, int row, int slot) {
        words.copy(values, row);
        slots[slot] = words.size();
        if (words.size() * 2 > slots.length) {
            slots = new int[slots.length * 2];
            for (int word = 0; word < words.size(); word++) {
                slots[slotOf(words, word)] = word + 1;
            }
        }
        return words.size() - 1;
    }
}
