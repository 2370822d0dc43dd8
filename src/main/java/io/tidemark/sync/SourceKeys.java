package io.tidemark.sync;

import com.google.common.collect.Range;
import com.google.common.primitives.Longs;
import io.tidemark.clickhouse.Block;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.PgType;
import io.tidemark.postgres.Session;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.RowReader;
import java.sql.SQLException;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lists of the source's keys, each given as the texts of its columns. */
record SourceKeys(Mapping mapping) {
    /** Fewer keys than this cost little, whichever way they are looked up. */
    private static final int MANY = 2_000;

    /** @param span from the least key to the greatest, if they are many and integers */
    record Condition(String sql, Optional<Range<Long>> span) {}

    /** Holds for the source's rows with one of these keys. An array is read in the index's order, and a join is not. */
    Condition condition(List<List<String>> keys) {
        PgType type = mapping.columns().getFirst().type();
        if (mapping.key().size() > 1 || type.element() != null) {
            return new Condition(new RowReader(mapping).hasKey(keys), Optional.empty());
        }
        Optional<Condition> quick = type.isInteger() && keys.size() >= MANY ? ofIntegers(keys) : Optional.empty();
        return quick.orElseGet(() -> new Condition(
                "%s = ANY (%s::%s[])"
                        .formatted(mapping.keyList(), column(keys, 0), type.isInteger() ? "bigint" : type.sql()),
                Optional.empty()));
    }

    /**
     * Weighing each value of an array takes the planner as long as the read itself, so a subquery hides them, and
     * bounds prune the partitions. That needs an index, since only an array that the planner sees is hashed.
     */
    private Optional<Condition> ofIntegers(List<List<String>> keys) {
        LongSummaryStatistics all = new LongSummaryStatistics();
        StringBuilder array = new StringBuilder("'{");
        for (List<String> key : keys) {
            Long number = Longs.tryParse(key.getFirst());
            if (number == null) {
                return Optional.empty();
            }
            array.append(all.getCount() == 0 ? "" : ",").append(key.getFirst());
            all.accept(number);
        }
        array.append("}'::bigint[]");
        boolean indexed =
                mapping.source().primaryKey().indexOf(mapping.key().getFirst().name()) == 0;
        return Optional.of(new Condition(
                "%1$s BETWEEN %2$d AND %3$d AND %1$s = ANY (%4$s)"
                        .formatted(
                                mapping.keyList(),
                                all.getMin(),
                                all.getMax(),
                                indexed ? "(SELECT " + array + ")::bigint[]" : array),
                Optional.of(Range.closed(all.getMin(), all.getMax()))));
    }

    /** The keys as the target holds them, whether or not the source has them. One that does not fit is left out. */
    Block asBlock(Session session, List<List<String>> keys) throws SQLException {
        List<Integer> places = IntStream.range(0, mapping.key().size()).boxed().toList();
        String rows = "(SELECT %s FROM unnest(%s) texts (%s)) wanted (%s)"
                .formatted(
                        places.stream()
                                .map(i -> "c" + i + "::"
                                        + mapping.columns().get(i).type().sql())
                                .collect(Collectors.joining(", ")),
                        places.stream().map(i -> column(keys, i)).collect(Collectors.joining(", ")),
                        places.stream().map(i -> "c" + i).collect(Collectors.joining(", ")),
                        mapping.keyList());
        return read(session, new PgTable(0, rows, "wanted", true, mapping.key(), List.of(), 0), "true");
    }

    List<List<String>> texts(Block keys) {
        RowReader reader = new RowReader(mapping);
        return IntStream.range(0, keys.rows())
                .mapToObj(row -> reader.keyOf(keys, row))
                .toList();
    }

    /** The keys of the source's rows that meet a condition. */
    Block where(Session session, String condition) throws SQLException {
        return read(session, mapping.source(), condition);
    }

    private Block read(Session session, PgTable from, String condition) throws SQLException {
        Block keys = mapping.target().newKeys();
        new RowReader(new Mapping(
                        from,
                        mapping.key(),
                        mapping.target(),
                        mapping.columns().subList(0, mapping.key().size())))
                .read(session, condition, keys, Long.MAX_VALUE);
        return keys;
    }

    static String column(List<List<String>> keys, int place) {
        return RowReader.array(keys.stream().map(key -> key.get(place)).toList());
    }
}
