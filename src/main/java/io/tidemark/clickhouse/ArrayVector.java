package io.tidemark.clickhouse;

import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.StringJoiner;

/** Arrays: all their elements in one vector, and where each array ends. */
final class ArrayVector extends Vector {
    private final Bytes ends = new Bytes();
    private final Vector elements;

    ArrayVector(Vector elements) {
        super(new ChType("Array", List.of(elements.type.toString())));
        this.elements = elements;
    }

    @Override
    public Vector elements() {
        return elements;
    }

    @Override
    public void endArray() {
        ends.putNumber(elements.size(), Long.BYTES);
    }

    private int start(int row) {
        return row == 0 ? 0 : (int) ends.number((row - 1) * Long.BYTES, Long.BYTES);
    }

    @Override
    public String text(int row) {
        StringJoiner text = new StringJoiner(",", "{", "}");
        for (int i = start(row); i < start(row + 1); i++) {
            String element = elements.text(i);
            text.add(
                    element == null || elements instanceof ArrayVector
                            ? String.valueOf(element)
                            : '"' + element.replace("\\", "\\\\").replace("\"", "\\\"") + '"');
        }
        return text.toString();
    }

    @Override
    public long hash(int row) {
        long hash = 0;
        for (int i = start(row); i < start(row + 1); i++) {
            hash = mix(hash, elements.hash(i));
        }
        return hash;
    }

    @Override
    public String wireType() {
        return "Array(" + elements.wireType() + ")";
    }

    @Override
    void putAbsent() {
        endArray();
    }

    @Override
    void putZero() {
        endArray();
    }

    @Override
    void copy(Vector from, int row) {
        ArrayVector other = (ArrayVector) from;
        for (int i = other.start(row); i < other.start(row + 1); i++) {
            elements.copy(other.elements, i);
        }
        endArray();
    }

    @Override
    void read(Incoming in) throws IOException {
        for (int left = in.length(); left > 0; left--) {
            elements.read(in);
        }
        endArray();
    }

    @Override
    void write(OutputStream out) throws IOException {
        ends.writeTo(out);
        elements.write(out);
    }

    @Override
    void truncate(int rows) {
        elements.truncate(start(rows));
        ends.size = rows * Long.BYTES;
    }

    @Override
    void expect(double times) {
        ends.expect(times);
        elements.expect(times);
    }

    @Override
    int size() {
        return ends.size / Long.BYTES;
    }

    @Override
    long bytes() {
        return ends.size + elements.bytes();
    }
}
