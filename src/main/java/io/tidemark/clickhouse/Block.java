package io.tidemark.clickhouse;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Rows on their way to or from ClickHouse, held by column with no object per value. The first columns are the key.
 *
 * <p>To add a row, put one value into each {@link #column} and call {@link #endRow}, or {@link #dropRow} after a
 * {@link Misfit}. Not thread-safe.
 */
public final class Block {
    private static final long SEED = 0x746964656d61726bL;
    /** Enough to tell each column's share. */
    private static final long SAMPLE_BYTES = 1 << 20;

    private static final double SLACK = 1.05;

    private final List<Field> fields;
    private final int keyWidth;
    private final Vector[] columns;
    private final int[] compared;

    private final Supplier<Dictionary> dictionary = Suppliers.memoize(Dictionary::new);
    private long expectedBytes;
    private int rows;

    public Block(List<Field> fields, int keyWidth) {
        this.fields = fields;
        this.keyWidth = keyWidth;
        columns = fields.stream().map(Field::newVector).toArray(Vector[]::new);
        compared = IntStream.range(0, columns.length)
                .filter(i -> fields.get(i).isComparable())
                .toArray();
    }

    public List<Field> fields() {
        return fields;
    }

    public Vector column(int index) {
        return columns[index];
    }

    public int rows() {
        return rows;
    }

    public boolean isEmpty() {
        return rows == 0;
    }

    /** The memory that its values take. */
    public long bytes() {
        long bytes = 0;
        for (Vector column : columns) {
            bytes += column.bytes();
        }
        return bytes;
    }

    /** If it outgrows a small sample, it takes the room for so many bytes at once, rather than by copying again and again. */
    public Block expecting(long bytes) {
        expectedBytes = bytes;
        return this;
    }

    public void endRow() {
        if (Integer.bitCount(++rows) == 1 && expectedBytes > 0 && bytes() >= SAMPLE_BYTES) {
            double times = SLACK * expectedBytes / bytes();
            for (Vector column : columns) {
                column.expect(times);
            }
            expectedBytes = 0;
        }
    }

    /** Forgets the values put since the last complete row. */
    public void dropRow() {
        for (Vector column : columns) {
            column.truncate(rows);
        }
    }

    /** Empties it, and keeps its memory for the next rows. */
    public void clear() {
        rows = 0;
        dropRow();
    }

    /** Appends a row of a block that has the same columns, or at least begins with them. */
    public void add(Block from, int row) {
        for (int i = 0; i < columns.length; i++) {
            columns[i].copy(from.columns[i], row);
        }
        rows++;
    }

    /** A new block of the rows that pass. The test sees each row once, in order. */
    public Block filter(IntPredicate test) {
        return copyInto(new Block(fields, keyWidth), test);
    }

    /** A new block of the key columns of the rows that pass. */
    public Block keys(IntPredicate test) {
        return copyInto(new Block(fields.subList(0, keyWidth), keyWidth), test);
    }

    public Block keys() {
        return keys(_ -> true);
    }

    private Block copyInto(Block copy, IntPredicate test) {
        for (int row = 0; row < rows; row++) {
            if (test.test(row)) {
                copy.add(this, row);
            }
        }
        return copy;
    }

    /** The text of each key column. */
    public List<String> key(int row) {
        return IntStream.range(0, keyWidth)
                .mapToObj(i -> String.valueOf(columns[i].text(row)))
                .toList();
    }

    public long keyHash(int row) {
        long hash = 0;
        for (int i = 0; i < keyWidth; i++) {
            hash = Vector.mix(hash, columns[i].hash(row));
        }
        return hash;
    }

    /** True only if no two rows share a key. It is quick, and sees that only where they came in the order of a number. */
    public boolean hasRisingKeys() {
        for (int row = 1; row < rows; row++) {
            if (columns[0].hash(row) <= columns[0].hash(row - 1)) {
                return false;
            }
        }
        return true;
    }

    /** A hash of all columns that can be compared. */
    public long rowHash(int row) {
        return hash(row, compared);
    }

    /** A hash of the columns at these places. */
    public long hash(int row, int[] places) {
        // With no seed the row -1 would hash to 0, and vanish from a sum.
        long hash = SEED;
        for (int i : places) {
            hash = Vector.mix(hash, columns[i].hash(row));
        }
        return hash;
    }

    /** The columns as {@link #write} sends them, for {@code input()}. */
    public String structure() {
        return IntStream.range(0, columns.length)
                .mapToObj(i -> "c" + i + " " + sentType(i))
                .collect(Collectors.joining(", "));
    }

    /** Writes the rows in the Native format. The columns are named by position, so no name can clash with another. */
    public void write(OutputStream out) throws IOException {
        Bytes header = new Bytes();
        header.putLength(columns.length);
        header.putLength(rows);
        for (int i = 0; i < columns.length; i++) {
            for (String word : List.of("c" + i, sentType(i))) {
                byte[] bytes = word.getBytes(UTF_8);
                header.putString(bytes, 0, bytes.length);
            }
            header.writeTo(out);
            header.size = 0;
            if (hasDictionary(i) && rows > 0) {
                dictionary.get().write((TextVector) columns[i], out);
            } else {
                columns[i].write(out);
            }
        }
    }

    /** The select list whose rows {@link #read} reads. */
    public String selectList() {
        return IntStream.range(0, columns.length)
                .mapToObj(i ->
                        "CAST(" + ChSql.name(fields.get(i).name()) + ", " + ChSql.literal(columns[i].wireType()) + ")")
                .collect(Collectors.joining(", "));
    }

    /** Reads a result in the RowBinary format, and hands itself over after each so many bytes, and at the end. */
    public void read(InputStream result, long bytes, Consumer<Block> consumer) throws IOException {
        Incoming in = new Incoming(result);
        for (long full = bytes; in.hasMore(); ) {
            for (Vector column : columns) {
                column.read(in);
            }
            rows++;
            if (in.consumed() >= full) {
                consumer.accept(this);
                clear();
                full = in.consumed() + bytes;
            }
        }
        consumer.accept(this);
    }

    private boolean hasDictionary(int index) {
        return fields.get(index).type().toString().equals("LowCardinality(String)");
    }

    private String sentType(int index) {
        return hasDictionary(index) ? "LowCardinality(String)" : columns[index].wireType();
    }
}
