package io.tidemark.sync;

import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.Postgres;
import io.tidemark.postgres.Session;
import io.tidemark.transfer.KeyRanges.Range;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Pages through the rows of a feed, in an order that only PostgreSQL compares. A row with a NULL in its key names
 * nothing, and is left out.
 *
 * @param receipt expressions, as {@link Change#receipt}
 */
record Walk(
        Postgres postgres, String table, String filter, List<String> order, List<String> key, List<String> receipt) {
    /**
     * The statistics of a queue are always out of date, and make a scan of the whole table look cheap. A statement is
     * too short to repay compiling.
     */
    static final String BY_INDEX =
            "SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0";

    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    /** Whether all rows of one key are next to each other, so that a range of the order is a range of keys. */
    boolean isByKey() {
        return order.equals(key);
    }

    /** In no order, so that any index on the filter serves. */
    List<Change> any(String condition, long most) {
        return changes(select(condition) + " LIMIT " + most);
    }

    List<Change> last(String condition, long most) {
        return changes(select(condition) + orderBy(" DESC") + " LIMIT " + most);
    }

    /** The first rows of the range, among those whose keys hash to the shard. */
    List<Change> first(Range range, int shard, int shards, long most) {
        String hash = shards == 1
                ? ""
                : " AND abs(hash_record(ROW(%s)) %% %d) = %d".formatted(PgSql.names(key), shards, shard);
        return changes(select(within(range) + hash) + orderBy("") + " LIMIT " + most);
    }

    /** The position of the range's row at this place, counted from 1; empty if it has fewer rows. */
    Optional<List<String>> positionAt(Range range, long place) {
        return position(from(within(range)) + orderBy("") + " OFFSET " + (place - 1));
    }

    Optional<List<String>> lastPosition() {
        return position(from("true") + orderBy(" DESC"));
    }

    /** Whether any row is left out for a NULL in its key. */
    boolean hasKeyless() {
        String keyless =
                key.stream().map(column -> PgSql.name(column) + " IS NULL").collect(Collectors.joining(" OR "));
        return !query("SELECT 1 FROM %s WHERE %s AND (%s) LIMIT 1".formatted(table, filter, keyless), _ -> true)
                .isEmpty();
    }

    long count(long most) {
        return query(
                        "SELECT count(*) FROM (SELECT" + from("true") + " LIMIT " + most + ") some_rows",
                        row -> row.getLong(1))
                .getFirst();
    }

    String select(String condition) {
        Stream<String> named = Stream.concat(key.stream(), isByKey() ? Stream.empty() : order.stream())
                .map(PgSql::name);
        return "SELECT " + Stream.concat(receipt.stream(), named).collect(Collectors.joining(", ")) + from(condition);
    }

    String from(String condition) {
        return " FROM %s WHERE %s AND %s AND %s"
                .formatted(
                        table,
                        filter,
                        key.stream()
                                .map(column -> PgSql.name(column) + " IS NOT NULL")
                                .collect(Collectors.joining(" AND ")),
                        condition);
    }

    String orderBy(String direction) {
        return order.stream()
                .map(column -> PgSql.name(column) + direction)
                .collect(Collectors.joining(", ", " ORDER BY ", ""));
    }

    String within(Range range) {
        return bound(range.after(), ">", ">=") + " AND " + bound(range.through(), "<=", "<=");
    }

    <T> List<T> query(String sql, Session.RowReader<T> reader) {
        return postgres.transaction(TIMEOUT, session -> {
            session.execute(BY_INDEX);
            return session.list(sql, reader);
        });
    }

    /** The first column is also bounded alone, which prunes partitions and suits an index on it. */
    private String bound(List<String> position, String operator, String leadingOperator) {
        if (position.isEmpty()) {
            return "true";
        }
        List<String> values = position.stream().map(PgSql::literal).toList();
        String all = "(%s) %s (%s)".formatted(PgSql.names(order), operator, String.join(", ", values));
        return values.size() == 1
                ? all
                : "%s AND %s %s %s".formatted(all, PgSql.name(order.getFirst()), leadingOperator, values.getFirst());
    }

    private Optional<List<String>> position(String rows) {
        return query("SELECT " + PgSql.names(order) + rows + " LIMIT 1", row -> texts(row, 0, order.size())).stream()
                .findFirst();
    }

    private List<Change> changes(String sql) {
        boolean byKey = isByKey();
        return query(sql, row -> {
            List<String> name = texts(row, receipt.size(), key.size());
            return new Change(
                    name,
                    byKey ? name : texts(row, receipt.size() + key.size(), order.size()),
                    texts(row, 0, receipt.size()));
        });
    }

    private static List<String> texts(ResultSet row, int skipped, int count) throws SQLException {
        List<String> texts = new ArrayList<>(count);
        for (int i = 1; i <= count; i++) {
            texts.add(row.getString(skipped + i));
        }
        return texts;
    }
}
