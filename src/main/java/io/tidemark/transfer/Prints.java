package io.tidemark.transfer;

import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.Field;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** What one side holds under each of some keys, as hashes: enough to say that it differs, and in which columns. */
final class Prints {
    /** The rows of one key, in no order. */
    static final class Print {
        private final long[] columns;
        /** The columns in which ClickHouse chose the value, in place of a NULL. */
        private final BitSet chosen = new BitSet(0);

        private int rows;
        private long sum;

        private Print(int width) {
            columns = new long[width];
        }

        boolean isEmpty() {
            return rows == 0;
        }

        int rows() {
            return rows;
        }

        long sum() {
            return sum;
        }

        /** Whether nothing was written between two looks at one side. */
        boolean isSameAs(Print later) {
            return rows == later.rows && sum == later.sum && Arrays.equals(columns, later.columns);
        }
    }

    private final List<Field> fields;
    private final Print nothing;
    private final Map<Long, Print> byKey = new HashMap<>();

    Prints(List<Field> fields) {
        this.fields = fields;
        nothing = new Print(fields.size());
    }

    void add(Block block) {
        boolean[] compared = new boolean[fields.size()];
        for (int i = 0; i < compared.length; i++) {
            compared[i] = fields.get(i).isComparable();
        }
        for (int row = 0; row < block.rows(); row++) {
            Print print = byKey.computeIfAbsent(block.keyHash(row), _ -> new Print(compared.length));
            print.rows++;
            print.sum += block.rowHash(row);
            for (int i = 0; i < compared.length; i++) {
                print.columns[i] += compared[i] ? block.column(i).hash(row) : 0;
                if (fields.get(i).serverDefault() && block.column(i).isNull(row)) {
                    print.chosen.set(i);
                }
            }
        }
    }

    Print of(long key) {
        return byKey.getOrDefault(key, nothing);
    }

    /** Whether the target holds what this side, the source, does. */
    boolean matches(long key, Prints target) {
        Print ours = of(key);
        Print theirs = target.of(key);
        return ours.rows == theirs.rows
                && (ours.sum == theirs.sum
                        || (!ours.chosen.isEmpty()
                                && changedColumns(key, target).isEmpty()));
    }

    /** None if the two sides have different numbers of rows. */
    List<String> changedColumns(long key, Prints target) {
        Print ours = of(key);
        Print theirs = target.of(key);
        return IntStream.range(0, ours.rows == theirs.rows ? fields.size() : 0)
                .filter(i -> ours.columns[i] != theirs.columns[i] && !ours.chosen.get(i))
                .mapToObj(i -> fields.get(i).name())
                .toList();
    }
}
