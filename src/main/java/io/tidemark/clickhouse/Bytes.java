package io.tidemark.clickhouse;

import com.oracle.svm.core.AlwaysInline;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * A growing array of bytes, with numbers as ClickHouse's binary formats have them. It always has room for a whole word
 * after its last byte, so that short values move as words.
 */
final class Bytes {
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private static final int LARGEST_STEP = 4 << 20;
    /** Below this, the native binary takes longer to set up an array copy than to move the words. */
    private static final int SHORT = 64;

    byte[] array = new byte[64];
    int size;

    /** Appends the low {@code width} bytes of the value, at most 8. */
    @AlwaysInline("per value")
    void putNumber(long value, int width) {
        reserve(0);
        LONG.set(array, size, value);
        size += width;
    }

    /** The {@code width} bytes at the offset, unsigned. */
    @AlwaysInline("per value")
    long number(int offset, int width) {
        long word = (long) LONG.get(array, offset);
        return width >= Long.BYTES ? word : word & ((1L << (width * Byte.SIZE)) - 1);
    }

    @AlwaysInline("per value")
    void putLength(int length) {
        int rest = length;
        for (; rest >= 0x80; rest >>>= 7) {
            putNumber(rest | 0x80, 1);
        }
        putNumber(rest, 1);
    }

    @AlwaysInline("per value")
    void put(byte[] bytes, int offset, int length) {
        reserve(length);
        byte[] to = array;
        int at = size;
        if (length < SHORT && offset + length + Long.BYTES <= bytes.length) {
            for (int i = 0; i < length; i += Long.BYTES) {
                LONG.set(to, at + i, (long) LONG.get(bytes, offset + i));
            }
        } else {
            System.arraycopy(bytes, offset, to, at, length);
        }
        size = at + length;
    }

    @AlwaysInline("per value")
    void putString(byte[] bytes, int offset, int length) {
        putLength(length);
        put(bytes, offset, length);
    }

    /** Up to 8 bytes are their own hash. */
    @AlwaysInline("per value")
    long hash(int offset, int length) {
        if (length <= Long.BYTES) {
            return number(offset, length);
        }
        long hash = length;
        for (int i = 0; i < length; i += Long.BYTES) {
            hash = Vector.mix(hash, number(offset + i, length - i));
        }
        return hash;
    }

    void writeTo(OutputStream out) throws IOException {
        out.write(array, 0, size);
    }

    /** Makes room for so many times what it holds. */
    void expect(double times) {
        int capacity = (int) (size * times) + Long.BYTES;
        array = capacity > array.length ? Arrays.copyOf(array, capacity) : array;
    }

    @AlwaysInline("per value")
    private void reserve(int more) {
        int needed = size + more + Long.BYTES;
        if (needed > array.length) {
            grow(needed);
        }
    }

    private void grow(int needed) {
        array = Arrays.copyOf(array, Math.max(needed, array.length + Math.min(array.length, LARGEST_STEP)));
    }
}
