package io.tidemark.clickhouse;

import com.google.common.hash.Hashing;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A growing array of bytes, with numbers as ClickHouse's binary formats have them. */
final class Bytes {
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private static final int LARGEST_STEP = 4 << 20;

    byte[] array = new byte[64];
    int size;

    /** Appends the low {@code width} bytes of the value, at most 8. */
    void putNumber(long value, int width) {
        reserve(Long.BYTES);
        LONG.set(array, size, value);
        size += width;
    }

    /** The {@code width} bytes at the offset, unsigned. */
    long number(int offset, int width) {
        long word = (long) LONG.get(array, offset);
        return width == Long.BYTES ? word : word & ((1L << (width * Byte.SIZE)) - 1);
    }

    void putLength(int length) {
        int rest = length;
        for (; rest >= 0x80; rest >>>= 7) {
            putNumber(rest | 0x80, 1);
        }
        putNumber(rest, 1);
    }

    void put(byte[] bytes, int offset, int length) {
        reserve(length);
        System.arraycopy(bytes, offset, array, size, length);
        size += length;
    }

    void putString(byte[] bytes, int offset, int length) {
        putLength(length);
        put(bytes, offset, length);
    }

    void read(InputStream in, int length) throws IOException {
        reserve(length);
        if (in.readNBytes(array, size, length) < length) {
            throw new EOFException("the result ends within a value");
        }
        size += length;
    }

    static int readLength(InputStream in) throws IOException {
        int length = 0;
        for (int shift = 0; ; shift += 7) {
            int next = in.read();
            if (next < 0) {
                throw new EOFException("the result ends within a row");
            }
            length |= (next & 0x7f) << shift;
            if (next < 0x80) {
                return length;
            }
        }
    }

    long hash(int offset, int length) {
        return length <= Long.BYTES
                ? number(offset, length)
                : Hashing.farmHashFingerprint64()
                        .hashBytes(array, offset, length)
                        .asLong();
    }

    void writeTo(OutputStream out) throws IOException {
        out.write(array, 0, size);
    }

    /** Always leaves room for a whole word after the last byte, so that numbers of any width move as one. */
    private void reserve(int more) {
        int needed = size + more + Long.BYTES;
        if (needed > array.length) {
            array = Arrays.copyOf(array, Math.max(needed, array.length + Math.min(array.length, LARGEST_STEP)));
        }
    }
}
