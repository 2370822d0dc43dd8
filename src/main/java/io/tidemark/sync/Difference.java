package io.tidemark.sync;

import com.google.common.base.Suppliers;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.Field;
import io.tidemark.transfer.Target;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * What must be written for the target to equal the source under some keys.
 *
 * @param arriving the source's rows of every key that differs
 * @param absent those of them whose keys the target lacks
 * @param leaving the keys whose old rows no new row replaces: they are deleted, or moved in the table's order
 * @param outdated all keys whose old rows go, in either way
 * @param removed how many rows go and have no successor
 */
record Difference(Block arriving, Supplier<Block> absent, Block leaving, Block outdated, int removed) {
    /** The rows of one key on both sides, as sums of hashes: the target's less the source's. */
    private static final class Balance {
        int ours;
        int theirs;
        long contents;
        long places;
    }

    /**
     * Looks the keys up in the target.
     *
     * @param trusting take values that cannot be compared to be equal
     * @param judge given rows of the target for which the source has none, returns the keys that must go
     */
    static Difference of(Target target, Block rows, Block keys, boolean trusting, UnaryOperator<Block> judge) {
        int[] placing = placingColumns(target);
        Supplier<Set<Long>> sourceKeys = Suppliers.memoize(() -> keysOf(rows));
        Map<Long, Balance> balances = new HashMap<>();
        Block gone = target.newKeys();
        target.lookUp(keys, found -> {
            for (int row = 0; row < found.rows(); row++) {
                Balance balance = balances.computeIfAbsent(found.keyHash(row), _ -> new Balance());
                balance.theirs++;
                balance.contents += found.rowHash(row);
                balance.places += found.hash(row, placing);
            }
            Block orphans = found.filter(row -> !sourceKeys.get().contains(found.keyHash(row)));
            if (!orphans.isEmpty()) {
                append(gone, judge.apply(orphans));
            }
        });
        if (balances.isEmpty()) {
            return new Difference(rows, () -> rows, gone, gone, 0);
        }
        for (int row = 0; row < rows.rows(); row++) {
            Balance balance = balances.get(rows.keyHash(row));
            if (balance != null) {
                balance.ours++;
                balance.contents -= rows.rowHash(row);
                balance.places -= rows.hash(row, placing);
            }
        }
        boolean compared = trusting || target.fields().stream().allMatch(Field::isComparable);
        Set<Long> changed = new HashSet<>();
        Set<Long> moved = new HashSet<>();
        balances.forEach((key, balance) -> {
            boolean sameCount = balance.ours == balance.theirs;
            if (!compared || !sameCount || balance.contents != 0) {
                changed.add(key);
                if (!target.isReplacing() || !sameCount || balance.places != 0) {
                    moved.add(key);
                }
            }
        });
        Block leaving = append(rows.keys(row -> moved.contains(rows.keyHash(row))), gone);
        Block outdated = append(rows.keys(row -> changed.contains(rows.keyHash(row))), gone);
        return new Difference(
                rows.filter(row -> changed.contains(rows.keyHash(row)) || !balances.containsKey(rows.keyHash(row))),
                () -> rows.filter(row -> !balances.containsKey(rows.keyHash(row))),
                leaving,
                outdated,
                gone.rows());
    }

    static Set<Long> keysOf(Block rows) {
        Set<Long> keys = HashSet.newHashSet(rows.rows());
        for (int row = 0; row < rows.rows(); row++) {
            keys.add(rows.keyHash(row));
        }
        return keys;
    }

    /** Whether the mark of a removed row can outrank a row that is sent later: versions do not always grow. */
    static boolean marksMayHide(Target target) {
        boolean grows = target.stamp()
                .flatMap(target.table()::column)
                .filter(column -> column.type().matches("DateTime64\\([6-9].*"))
                .isPresent();
        return !grows
                && target.deletionMark()
                        .filter(mark -> target.indexOf(mark) < 0)
                        .isPresent();
    }

    /** The block's columns that may decide where a row is in the table, themselves or through another's default. */
    static int[] placingColumns(Target target) {
        boolean derived = target.table().columns().stream()
                .anyMatch(column ->
                        places(column) && target.indexOf(column.name()) < 0 && readsColumns(column, target.table()));
        return IntStream.range(0, target.fields().size())
                .filter(i -> derived
                        || places(target.table()
                                .column(target.fields().get(i).name())
                                .orElseThrow()))
                .toArray();
    }

    private static boolean places(ChTable.Column column) {
        return column.inSortingKey() || column.inPartitionKey();
    }

    /** A default such as {@code now()} reads no column, and yet gives each version of a row another place. */
    private static boolean readsColumns(ChTable.Column column, ChTable table) {
        return column.defaultExpression().contains("(")
                || table.columns().stream()
                        .anyMatch(other -> column.defaultExpression().contains(other.name()));
    }

    private static Block append(Block keys, Block more) {
        for (int row = 0; row < more.rows(); row++) {
            keys.add(more, row);
        }
        return keys;
    }
}
