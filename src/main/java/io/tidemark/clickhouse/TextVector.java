package io.tidemark.clickhouse;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.oracle.svm.core.AlwaysInline;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.UUID;

/** Strings, and JSON objects as their text. */
final class TextVector extends Vector {
    private final boolean json;
    private final Bytes data = new Bytes();
    private int[] starts = new int[16];
    private int size;

    TextVector(ChType type) {
        super(type);
        json = type.name().equals("JSON");
    }

    @Override
    public void putText(byte[] bytes, int offset, int length) {
        if (json && !startsObject(bytes, offset, length)) {
            throw misfit(bytes, offset, length);
        }
        data.putString(bytes, offset, length);
        endValue();
    }

    private static boolean startsObject(byte[] bytes, int offset, int length) {
        int at = 0;
        while (at < length && Character.isWhitespace(bytes[offset + at])) {
            at++;
        }
        return at < length && bytes[offset + at] == '{';
    }

    @Override
    public void putBoolean(boolean value) {
        putText(Boolean.toString(value));
    }

    @Override
    public void putLong(long value) {
        putText(Long.toString(value));
    }

    @Override
    public void putDouble(double value) {
        putText(Double.toString(value));
    }

    @Override
    public void putDecimal(BigDecimal value) {
        putText(value.toPlainString());
    }

    @Override
    public void putUuid(long high, long low) {
        putText(new UUID(high, low).toString());
    }

    @Override
    public void putDate(long epochDay) {
        putText(LocalDate.ofEpochDay(epochDay).toString());
    }

    @Override
    public void putTimestamp(long epochMicros) {
        putText(instant(epochMicros).toString());
    }

    @Override
    public byte[] binary(int row) {
        int lastOfLength = starts[row];
        while (data.array[lastOfLength] < 0) {
            lastOfLength++;
        }
        return Arrays.copyOfRange(data.array, lastOfLength + 1, starts[row + 1]);
    }

    @Override
    public String text(int row) {
        return new String(binary(row), UTF_8);
    }

    @Override
    @AlwaysInline("per value")
    public long hash(int row) {
        return data.hash(starts[row], starts[row + 1] - starts[row]);
    }

    @Override
    public String wireType() {
        return "String";
    }

    @Override
    void putZero() {
        putText(json ? "{}" : "");
    }

    @Override
    void copy(Vector from, int row) {
        TextVector other = (TextVector) from;
        data.put(other.data.array, other.starts[row], other.starts[row + 1] - other.starts[row]);
        endValue();
    }

    @Override
    void read(Incoming in) throws IOException {
        int length = in.length();
        data.putLength(length);
        in.moveTo(data, length);
        endValue();
    }

    @Override
    void write(OutputStream out) throws IOException {
        data.writeTo(out);
    }

    @AlwaysInline("per value")
    boolean same(int row, TextVector other, int otherRow) {
        int start = starts[row];
        int otherStart = other.starts[otherRow];
        int length = starts[row + 1] - start;
        // A value begins with its length, so one of another length differs before either ends.
        for (int i = 0; i < length; i += Long.BYTES) {
            if (data.number(start + i, length - i) != other.data.number(otherStart + i, length - i)) {
                return false;
            }
        }
        return true;
    }

    @Override
    void truncate(int rows) {
        size = rows;
        data.size = starts[rows];
    }

    @Override
    void expect(double times) {
        data.expect(times);
        starts = Arrays.copyOf(starts, Math.max(starts.length, (int) (size * times)));
    }

    @Override
    int size() {
        return size;
    }

    @Override
    long bytes() {
        return data.size + (long) size * Integer.BYTES;
    }

    @AlwaysInline("per value")
    private void endValue() {
        if (++size == starts.length) {
            starts = Arrays.copyOf(starts, size + size / 2);
        }
        starts[size] = data.size;
    }
}
