package io.tidemark.clickhouse;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.UUID;

/** Strings, and JSON objects as their text. */
final class TextVector extends Vector {
    /** LowCardinality's flags for a block that brings its own dictionary and indexes it with 32 bits. */
    private static final long OWN_DICTIONARY = 0x602;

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
    void read(InputStream in) throws IOException {
        int length = Bytes.readLength(in);
        data.putLength(length);
        data.read(in, length);
        endValue();
    }

    @Override
    void write(OutputStream out) throws IOException {
        data.writeTo(out);
    }

    /** Writes the values as {@code LowCardinality(String)}, which spares ClickHouse a look-up for each. */
    void writeWithDictionary(OutputStream out) throws IOException {
        TextVector words = new TextVector(type);
        words.putZero();
        Bytes indexes = new Bytes();
        indexes.putNumber(size, Long.BYTES);
        int[] slots = new int[Integer.highestOneBit(size) * 4];
        for (int row = 0; row < size; row++) {
            int slot = (int) mix(0, hash(row)) & (slots.length - 1);
            while (slots[slot] != 0 && !same(row, words, slots[slot])) {
                slot = (slot + 1) & (slots.length - 1);
            }
            if (slots[slot] == 0 && !same(row, words, 0)) {
                slots[slot] = words.size;
                words.copy(this, row);
            }
            indexes.putNumber(slots[slot], Integer.BYTES);
        }
        Bytes header = new Bytes();
        header.putNumber(1, Long.BYTES); // the version of the layout
        header.putNumber(OWN_DICTIONARY, Long.BYTES);
        header.putNumber(words.size, Long.BYTES);
        header.writeTo(out);
        words.write(out);
        indexes.writeTo(out);
    }

    private boolean same(int row, TextVector other, int otherRow) {
        return Arrays.equals(
                data.array,
                starts[row],
                starts[row + 1],
                other.data.array,
                other.starts[otherRow],
                other.starts[otherRow + 1]);
    }

    @Override
    void truncate(int rows) {
        size = rows;
        data.size = starts[rows];
    }

    @Override
    int size() {
        return size;
    }

    @Override
    long bytes() {
        return data.size + (long) size * Integer.BYTES;
    }

    private void endValue() {
        if (++size == starts.length) {
            starts = Arrays.copyOf(starts, size + size / 2);
        }
        starts[size] = data.size;
    }
}
