package io.tidemark.sync;

import io.tidemark.clickhouse.Block;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.PgType;
import io.tidemark.postgres.Session;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.RowReader;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lists of the source's keys, each given as the texts of its columns. */
record SourceKeys(Mapping mapping) {
    /** Holds for the source's rows with one of these keys. An array is read in the index's order, and a join is not. */
    String condition(List<List<String>> keys) {
        PgType type = mapping.columns().getFirst().type();
        return mapping.key().size() > 1 || type.element() != null
                ? new RowReader(mapping).hasKey(keys)
                : "%s = ANY (%s::%s[])"
                        .formatted(mapping.keyList(), column(keys, 0), type.isInteger() ? "bigint" : type.sql());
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

    private static String column(List<List<String>> keys, int place) {
        return RowReader.array(keys.stream().map(key -> key.get(place)).toList());
    }
}
