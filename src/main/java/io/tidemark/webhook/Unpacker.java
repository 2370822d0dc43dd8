package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.base.Fault;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads what {@link Packer} wrote. Whatever the bytes, it throws nothing but a {@code Fault}. */
final class Unpacker {
    static final byte[] NULL = "null".getBytes(UTF_8);
    private static final byte[] ALPHABET = Packer.ALPHABET.getBytes(UTF_8);

    private final byte[] bytes;
    private int position;

    Unpacker(byte[] bytes) {
        this.bytes = bytes;
    }

    static Fault damaged(String problem) {
        return Fault.lasting("the queue holds an event that this release cannot read: " + problem);
    }

    boolean hasMore() {
        return position < bytes.length;
    }

    long number() {
        long value = 0;
        for (int shift = 0; shift < 63; shift += 7) {
            byte next = bytes[skip(1)];
            value |= (long) (next & 0x7f) << shift;
            if (next >= 0) {
                return value;
            }
        }
        throw damaged("a number is too long");
    }

    int smallNumber() {
        long value = number();
        if (value > Integer.MAX_VALUE) {
            throw damaged("a number is too large");
        }
        return (int) value;
    }

    /** The next values, still packed. */
    byte[] values(int count) {
        int start = position;
        for (int i = 0; i < count; i++) {
            skipValue();
        }
        return Arrays.copyOfRange(bytes, start, position);
    }

    /** Returns false if the event left the value out. */
    boolean skipValue() {
        long head = number();
        skip(Math.max(0, head - Packer.FIRST_HEAD) >> 2);
        return head != Packer.ABSENT;
    }

    /** The next value as JSON; null if the event left it out. */
    byte @Nullable [] value() {
        long head = number();
        if (head < Packer.FIRST_HEAD) {
            return head == Packer.ABSENT ? null : NULL;
        }
        head -= Packer.FIRST_HEAD;
        int start = skip(head >> 2);
        int quotes = (head & Packer.QUOTED) == 0 ? 0 : 1;
        int length = position - start;
        byte[] json = new byte[length * 2 + 2];
        if ((head & Packer.HALVED) == 0) {
            System.arraycopy(bytes, start, json, quotes, length);
        } else {
            length = unhalve(start, json, quotes) - quotes;
        }
        if (quotes == 1) {
            json[0] = '"';
            json[length + 1] = '"';
        }
        return Arrays.copyOf(json, length + 2 * quotes);
    }

    /** Returns where the text ends. */
    private int unhalve(int start, byte[] text, int from) {
        int halves = (position - start) * 2;
        int end = from;
        int place = 0;
        while (place < halves) {
            int symbol = half(start, place++);
            if (symbol != Packer.ESCAPE) {
                text[end++] = ALPHABET[symbol];
            } else if (place + 1 < halves) {
                text[end++] = (byte) (half(start, place) << 4 | half(start, place + 1));
                place += 2;
            } else if (place < halves) {
                throw damaged("a character is cut short");
            }
        }
        return end;
    }

    private int half(int start, int place) {
        return bytes[start + (place >> 1)] >> ((place & 1) == 0 ? 4 : 0) & 15;
    }

    /** Returns where the skipped bytes start. */
    private int skip(long length) {
        if (length > bytes.length - position) {
            throw damaged("it is cut short");
        }
        int start = position;
        position += (int) length;
        return start;
    }
}
