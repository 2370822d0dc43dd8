package io.tidemark.clickhouse;

import com.oracle.svm.core.AlwaysInline;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/** Values of any other type but arrays, each with a byte that says whether it is NULL. */
final class NullableVector extends Vector {
    private static final long NULL_HASH = 0x6e756c6c6e756c6cL;

    private final Bytes nulls = new Bytes();
    private final Vector values;

    NullableVector(Vector values) {
        super(values.type);
        this.values = values;
    }

    @AlwaysInline("per value")
    private Vector present() {
        nulls.putNumber(0, 1);
        return values;
    }

    @Override
    public void putBoolean(boolean value) {
        present().putBoolean(value);
    }

    @Override
    public void putLong(long value) {
        present().putLong(value);
    }

    @Override
    public void putDouble(double value) {
        present().putDouble(value);
    }

    @Override
    public void putDecimal(BigDecimal value) {
        present().putDecimal(value);
    }

    @Override
    public void putText(byte[] bytes, int offset, int length) {
        present().putText(bytes, offset, length);
    }

    @Override
    public void putUuid(long high, long low) {
        present().putUuid(high, low);
    }

    @Override
    public void putDate(long epochDay) {
        present().putDate(epochDay);
    }

    @Override
    public void putTimestamp(long epochMicros) {
        present().putTimestamp(epochMicros);
    }

    @Override
    public boolean isNull(int row) {
        return nulls.array[row] != 0;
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
        nulls.putNumber(1, 1);
        values.putZero();
    }

    @Override
    void copy(Vector from, int row) {
        nulls.putNumber(from.isNull(row) ? 1 : 0, 1);
        values.copy(((NullableVector) from).values, row);
    }

    @Override
    void read(Incoming in) throws IOException {
        if (in.length() == 0) {
            present().read(in);
        } else {
            putZero();
        }
    }

    @Override
    void write(OutputStream out) throws IOException {
        nulls.writeTo(out);
        values.write(out);
    }

    @Override
    void truncate(int rows) {
        nulls.size = rows;
        values.truncate(rows);
    }

    @Override
    void expect(double times) {
        nulls.expect(times);
        values.expect(times);
    }

    @Override
    int size() {
        return nulls.size;
    }

    @Override
    long bytes() {
        return nulls.size + values.bytes();
    }
}
