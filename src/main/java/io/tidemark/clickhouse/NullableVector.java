package io.tidemark.clickhouse;

import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/** Values of any other type but arrays, each with a byte that says whether it is NULL. */
final class NullableVector extends Vector {
    private static final long NULL_HASH = 0x6e756c6c6e756c6cL;

    /** Filled in only as far as the last NULL, so that a value costs no write here. */
    private final Bytes nulls = new Bytes();

    private final Vector values;

    NullableVector(Vector values) {
        super(values.type);
        this.values = values;
    }

    @Override
    public void putBoolean(boolean value) {
        values.putBoolean(value);
    }

    @Override
    public void putLong(long value) {
        values.putLong(value);
    }

    @Override
    public void putDouble(double value) {
        values.putDouble(value);
    }

    @Override
    public void putDecimal(BigDecimal value) {
        values.putDecimal(value);
    }

    @Override
    public void putText(byte[] bytes, int offset, int length) {
        values.putText(bytes, offset, length);
    }

    @Override
    public void putUuid(long high, long low) {
        values.putUuid(high, low);
    }

    @Override
    public void putDate(long epochDay) {
        values.putDate(epochDay);
    }

    @Override
    public void putTimestamp(long epochMicros) {
        values.putTimestamp(epochMicros);
    }

    @Override
    public boolean isNull(int row) {
        return row < nulls.size && nulls.array[row] != 0;
    }

    @Override
    public @Nullable String text(int row) {
        return isNull(row) ? null : values.text(row);
    }

    @Override
    public byte[] binary(int row) {
        return values.binary(row);
    }

    @Override
    public long hash(int row) {
        return isNull(row) ? NULL_HASH : values.hash(row);
    }

    @Override
    public String wireType() {
        return "Nullable(" + values.wireType() + ")";
    }

    @Override
    void putAbsent() {
        putZero();
    }

    @Override
    void putZero() {
        fillNulls();
        nulls.putNumber(1, 1);
        values.putZero();
    }

    private void fillNulls() {
        for (int left = values.size() - nulls.size; left > 0; left -= Long.BYTES) {
            nulls.putNumber(0, Math.min(left, Long.BYTES));
        }
    }

    @Override
    void copy(Vector from, int row) {
        if (from.isNull(row)) {
            putZero();
        } else {
            values.copy(((NullableVector) from).values, row);
        }
    }

    @Override
    void read(Incoming in) throws IOException {
        if (in.length() == 0) {
            values.read(in);
        } else {
            putZero();
        }
    }

    @Override
    void write(OutputStream out) throws IOException {
        fillNulls();
        nulls.writeTo(out);
        values.write(out);
    }

    @Override
    void truncate(int rows) {
        nulls.size = Math.min(nulls.size, rows);
        values.truncate(rows);
    }

    @Override
    void expect(double times) {
        nulls.expect(times);
        values.expect(times);
    }

    @Override
    int size() {
        return values.size();
    }

    @Override
    long bytes() {
        return values.size() + values.bytes();
    }
}
