package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.base.Fault;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads what {@link Packer} wrote. Whatever the bytes, it throws nothing but a {@code Fault}. */
final class Unpacker {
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
            skip(Math.max(0, number() - Packer.FIRST_HEAD) >> 2);
        }
        return Arrays.copyOfRange(bytes, start, position);
    }

    /** The next value as JSON text; null if the event left it out. */
    @Nullable
    String value() {
        long head = number();
        if (head < Packer.FIRST_HEAD) {
            return head == Packer.ABSENT ? null : "null";
        }
        head -= Packer.FIRST_HEAD;
        int start = skip(head >> 2);
        String text = (head & Packer.HALVED) == 0 ? new String(bytes, start, position - start, UTF_8) : unhalve(start);
        return (head & Packer.QUOTED) == 0 ? text : '"' + text + '"';
    }

    private String unhalve(int start) {
        byte[] text = new byte[(position - start) * 2];
        int length = 0;
        int place = 0;
        while (place < text.length) {
            int symbol = half(start, place++);
            if (symbol != Packer.ESCAPE) {
                text[length++] = (byte) Packer.ALPHABET.charAt(symbol);
            } else if (place + 1 < text.length) {
                text[length++] = (byte) (half(start, place) << 4 | half(start, place + 1));
                place += 2;
            } else if (place < text.length) {
                throw damaged("a character is cut short");
            }
        }
        return new String(text, 0, length, UTF_8);
    }

    private int half(int start, int place) {
        return bytes[start + place / 2] >> (place % 2 == 0 ? 4 : 0) & 15;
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
