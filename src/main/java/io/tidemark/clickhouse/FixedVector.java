package io.tidemark.clickhouse;

import java.io.IOException;
import java.io.OutputStream;

/** Values that all have the same width. */
abstract class FixedVector extends Vector {
    final Bytes data = new Bytes();
    final int width;

    FixedVector(ChType type, int width) {
        super(type);
        this.width = width;
    }

    /** A value of at most 8 bytes. */
    final long number(int row, boolean signed) {
        int spare = Long.SIZE - width * Byte.SIZE;
        long value = data.number(row * width, width);
        return signed ? value << spare >> spare : value;
    }

    @Override
    public long hash(int row) {
        return data.hash(row * width, width);
    }

    @Override
    final void putZero() {
        for (int left = width; left > 0; left -= Long.BYTES) {
            data.putNumber(0, Math.min(left, Long.BYTES));
        }
    }

    @Override
    final void copy(Vector from, int row) {
        data.put(((FixedVector) from).data.array, row * width, width);
    }

    @Override
    final void read(Incoming in) throws IOException {
        in.moveTo(data, width);
    }

    @Override
    final void write(OutputStream out) throws IOException {
        data.writeTo(out);
    }

    @Override
    final void truncate(int rows) {
        data.size = rows * width;
    }

    @Override
    final void expect(double times) {
        data.expect(times);
    }

    @Override
    final int size() {
        return data.size / width;
    }

    @Override
    final long bytes() {
        return data.size;
    }
}
