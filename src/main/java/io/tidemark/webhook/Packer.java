package io.tidemark.webhook;

import java.util.Arrays;

/** Writes the numbers and JSON values of the packed format, which docs/webhooks.md sets out. */
final class Packer {
    static final int ABSENT = 0;
    static final int NULL = 1;
    static final int FIRST_HEAD = 2;
    static final int QUOTED = 2;
    static final int HALVED = 1;

    /** The characters of numbers and times, which take half a byte each. */
    static final String ALPHABET = "0123456789-:.T ";

    /** The half byte that announces a whole one, or pads the end. */
    static final int ESCAPE = 15;

    private static final byte[] SYMBOLS = symbols();

    private byte[] bytes = new byte[64];
    private int size;

    int size() {
        return size;
    }

    /** Returns what was written, and starts afresh. */
    byte[] take() {
        byte[] written = Arrays.copyOf(bytes, size);
        size = 0;
        return written;
    }

    void write(byte[] source, int from, int length) {
        makeRoom(length);
        System.arraycopy(source, from, bytes, size, length);
        size += length;
    }

    /** Not negative. */
    void number(long value) {
        makeRoom(10);
        long rest = value;
        for (; rest >= 0x80; rest >>>= 7) {
            bytes[size++] = (byte) (rest | 0x80);
        }
        bytes[size++] = (byte) rest;
    }

    void absent() {
        number(ABSENT);
    }

    /** Packs the text of one JSON value, so that it comes back byte for byte. */
    void value(byte[] json, int start, int end) {
        if (json[start] == 'n') {
            number(NULL);
            return;
        }
        boolean quoted = json[start] == '"';
        int from = quoted ? start + 1 : start;
        int to = quoted ? end - 1 : end;
        int halves = 0;
        for (int i = from; i < to; i++) {
            halves += SYMBOLS[json[i] & 255] < 0 ? 3 : 1;
        }
        int length = Math.min(to - from, (halves + 1) / 2);
        boolean halved = length < to - from;
        number(FIRST_HEAD + ((long) length << 2 | (quoted ? QUOTED : 0) | (halved ? HALVED : 0)));
        if (halved) {
            write(halve(json, from, to, length), 0, length);
        } else {
            write(json, from, length);
        }
    }

    private void makeRoom(int length) {
        if (size + length > bytes.length) {
            bytes = Arrays.copyOf(bytes, Math.max(size + length, bytes.length * 2));
        }
    }

    /** Each byte's place in the alphabet, or -1. */
    private static byte[] symbols() {
        byte[] symbols = new byte[256];

        for (int value = 0; value < symbols.length; value++) {
            symbols[value] = (byte) ALPHABET.indexOf(value);
        }
        return symbols;
    }

    private static byte[] halve(byte[] text, int from, int to, int length) {
        byte[] packed = new byte[length];
        int place = 0;
        for (int i = from; i < to; i++) {
            int symbol = SYMBOLS[text[i] & 255];
            if (symbol >= 0) {
                put(packed, place++, symbol);
            } else {
                put(packed, place++, ESCAPE);
                put(packed, place++, text[i] >> 4 & 15);
                put(packed, place++, text[i] & 15);
            }
        }
        if (place % 2 == 1) {
            put(packed, place, ESCAPE);
        }
        return packed;
    }

    private static void put(byte[] packed, int place, int half) {
        packed[place / 2] |= (byte) (place % 2 == 0 ? half << 4 : half);
    }
}
