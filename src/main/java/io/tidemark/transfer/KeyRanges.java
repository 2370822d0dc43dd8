package io.tidemark.transfer;

import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Cuts a PostgreSQL table into ranges of its key that follow rows, whatever the key's types and gaps. Keys are the
 * texts of their columns, and only PostgreSQL compares them.
 *
 * @param casts what follows a value of each column, such as {@code ::bigint}
 * @param filter conditions on the rows that count
 */
public record KeyRanges(String table, List<String> columns, List<String> casts, List<String> filter) {
    /** The keys above {@code after}, up to and with {@code through}. An empty list leaves that end open. */
    public record Range(List<String> after, List<String> through) {
        public static final Range ALL = new Range(List.of(), List.of());

        public Range upTo(List<String> key) {
            return new Range(after, key);
        }

        public Range beyond(List<String> key) {
            return new Range(key, through);
        }
    }

    /** Over a mapping's source. A key with a NULL in it is in no range. */
    public KeyRanges(Mapping mapping) {
        this(
                mapping.source().sql(),
                mapping.keyNames(),
                mapping.columns().stream()
                        .limit(mapping.key().size())
                        .map(column -> "::" + column.type().sql())
                        .toList(),
                mapping.key().stream()
                        .filter(PgTable.Column::nullable)
                        .map(column -> PgSql.name(column.name()) + " IS NOT NULL")
                        .toList());
    }

    /** The key of the range's row at this place, counted from 1; empty if it has fewer rows. */
    public Optional<List<String>> keyAt(Session session, Range range, long place) {
        return pick(session, range, "", place);
    }

    public Optional<List<String>> lastKey(Session session, Range range) {
        return pick(session, range, " DESC", 1);
    }

    /** Holds for the rows in the range. */
    public String condition(Range range) {
        List<String> terms = new ArrayList<>(filter);
        bound(terms, range.after(), ">", ">=");
        bound(terms, range.through(), "<=", "<=");
        return terms.isEmpty() ? "true" : String.join(" AND ", terms);
    }

    public String orderBy(String direction) {
        return " ORDER BY " + eachColumn(direction);
    }

    private void bound(List<String> terms, List<String> key, String operator, String leadingOperator) {
        List<String> values = IntStream.range(0, key.size())
                .mapToObj(i -> PgSql.literal(key.get(i)) + casts.get(i))
                .toList();
        if (!values.isEmpty()) {
            terms.add("(%s) %s (%s)".formatted(PgSql.names(columns), operator, String.join(", ", values)));
        }
        if (values.size() > 1) {
            // A comparison of rows prunes no partitions, and cannot use an index on the first column alone.
            terms.add(PgSql.name(columns.getFirst()) + " " + leadingOperator + " " + values.getFirst());
        }
    }

    private Optional<List<String>> pick(Session session, Range range, String direction, long place) {
        String sql = "SELECT %s FROM (SELECT %s FROM %s WHERE %s%s OFFSET %d LIMIT 1) boundary"
                .formatted(
                        eachColumn("::text"), eachColumn(""), table, condition(range), orderBy(direction), place - 1);
        return session.first(sql, row -> {
            List<String> key = new ArrayList<>();
            for (int i = 1; i <= columns.size(); i++) {
                key.add(row.getString(i));
            }
            return key;
        });
    }

    private String eachColumn(String suffix) {
        return columns.stream().map(column -> PgSql.name(column) + suffix).collect(Collectors.joining(", "));
    }
}
