package io.tidemark.webhook;

import java.io.ByteArrayOutputStream;

/** Writes the numbers and JSON values of the packed format, which docs/webhooks.md sets out. */
final class Packer extends ByteArrayOutputStream {
    static final int ABSENT = 0;
    static final int NULL = 1;
    static final int FIRST_HEAD = 2;
    static final int QUOTED = 2;
    static final int HALVED = 1;

    /** The characters of numbers and times, which take half a byte each. */
    static final String ALPHABET = "0123456789-:.T ";

    /** The half byte that announces a whole one, or pads the end. */
    static final int ESCAPE = 15;

    /** Not negative. */
    void number(long value) {
        long rest = value;
        for (; rest >= 0x80; rest >>>= 7) {
            write((int) rest | 0x80);
        }
        write((int) rest);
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
            halves += ALPHABET.indexOf(json[i]) < 0 ? 3 : 1;
        }
        int length = Math.min(to - from, (halves + 1) / 2);
        boolean halved = length < to - from;
        number(FIRST_HEAD + ((long) length << 2 | (quoted ? QUOTED : 0) | (halved ? HALVED : 0)));
        if (halved) {
            writeBytes(halve(json, from, to, length));
        } else {
            write(json, from, length);
        }
    }

    private static byte[] halve(byte[] text, int from, int to, int length) {
        byte[] packed = new byte[length];
        int place = 0;
        for (int i = from; i < to; i++) {
            int symbol = ALPHABET.indexOf(text[i]);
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
