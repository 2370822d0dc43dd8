package io.tidemark.sync;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.postgres.CopyRow;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.Postgres;
import io.tidemark.postgres.Session;
import io.tidemark.transfer.KeyRanges;
import io.tidemark.transfer.KeyRanges.Range;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Pages through the rows of a feed, in an order that only PostgreSQL compares. A row with a NULL in its key names
 * nothing, and is left out.
 *
 * @param events the rows are those of an outbox, and come with a {@link Receipt}
 */
record Walk(Postgres postgres, String table, String filter, List<String> order, List<String> key, boolean events) {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    /**
     * The statistics of a queue are always out of date, and make a scan of the whole table look cheap. A statement is
     * too short to repay compiling.
     */
    static void byIndex(Session session) {
        session.defer(
                "SET LOCAL enable_seqscan = off",
                "SET LOCAL jit = off",
                "SET LOCAL max_parallel_workers_per_gather = 0");
    }

    /** Whether all rows of one key are next to each other, so that a range of the order is a range of keys. */
    boolean isByKey() {
        return order.equals(key);
    }

    /** In no order, so that any index on the filter serves. */
    Changes any(String condition, long most) {
        return changes(select(condition) + " LIMIT " + most, false);
    }

    Changes last(String condition, long most) {
        return changes(select(condition) + ranges().orderBy(" DESC") + " LIMIT " + most, isByKey());
    }

    /** The first rows of the range, among those whose keys hash to the shard. */
    Changes first(Range range, int shard, int shards, long most) {
        String hash = shards == 1
                ? ""
                : " AND abs(hash_record(ROW(%s)) %% %d) = %d".formatted(PgSql.names(key), shards, shard);
        KeyRanges ranges = ranges();
        return changes(
                columns() + " FROM " + table + " WHERE " + ranges.condition(range) + hash + ranges.orderBy("")
                        + " LIMIT " + most,
                isByKey());
    }

    /** The position of the range's row at this place, counted from 1; empty if it has fewer rows. */
    Optional<List<String>> positionAt(Range range, long place) {
        return read(session -> ranges().keyAt(session.committing(), range, place));
    }

    Optional<List<String>> lastPosition() {
        return read(session -> ranges().lastKey(session.committing(), Range.ALL));
    }

    /** Whether any row is left out for a NULL in its key. */
    boolean hasKeyless() {
        String keyless =
                key.stream().map(column -> PgSql.name(column) + " IS NULL").collect(Collectors.joining(" OR "));
        return !query("SELECT 1 FROM %s WHERE %s AND (%s) LIMIT 1".formatted(table, filter, keyless), _ -> true)
                .isEmpty();
    }

    long count(long most) {
        return query("SELECT count(*) FROM (SELECT" + from() + " LIMIT " + most + ") some_rows", row -> row.getLong(1))
                .getFirst();
    }

    String select(String condition) {
        return columns() + from() + " AND " + condition;
    }

    /** What to select from for the rows, last first. */
    String backwards() {
        return from() + ranges().orderBy(" DESC");
    }

    <T> List<T> query(String sql, Session.RowReader<T> reader) {
        return read(session -> session.committing().list(sql, reader));
    }

    private KeyRanges ranges() {
        Stream<String> keyed = key.stream().map(column -> PgSql.name(column) + " IS NOT NULL");
        return new KeyRanges(
                table,
                order,
                Collections.nCopies(order.size(), ""),
                Stream.concat(Stream.of(filter), keyed).toList());
    }

    private String from() {
        return " FROM " + table + " WHERE " + ranges().condition(Range.ALL);
    }

    /** Under its column's name, a text would be what ORDER BY sorts. */
    private String columns() {
        Stream<String> texts = Stream.concat(key.stream(), isByKey() ? Stream.empty() : order.stream())
                .map(column -> PgSql.name(column) + "::text AS tidemark_text");
        return Stream.concat(texts, events ? Receipt.COLUMNS.stream() : Stream.empty())
                .collect(Collectors.joining(", ", "SELECT ", ""));
    }

    private <T> T read(Postgres.Use<T> use) {
        return postgres.transaction(TIMEOUT, session -> {
            byIndex(session);
            if (events) {
                // Else a backlog that the statistics have yet to see is sorted whole for each page.
                session.defer("SET LOCAL enable_sort = off");
            }
            return use.with(session);
        });
    }

    /** {@code grouped} says that the rows of one key come together. */
    private Changes changes(String sql, boolean grouped) {
        boolean byKey = isByKey();
        class Page {
            final List<List<String>> keys = new ArrayList<>();
            final Receipt receipt = new Receipt();
            List<String> last = List.of();
            int rows;

            boolean add(CopyRow row) {
                List<String> name = texts(row, key.size());
                if (keys.isEmpty() || !keys.getLast().equals(name)) {
                    keys.add(name);
                }
                last = byKey ? name : texts(row, order.size());
                if (events) {
                    receipt.add(row);
                }
                rows++;
                return true;
            }
        }
        Page page = new Page();
        read(session -> CopyRow.forEach(session, sql, page::add));
        return new Changes(
                page.rows, grouped ? page.keys : List.copyOf(new LinkedHashSet<>(page.keys)), page.last, page.receipt);
    }

    private static List<String> texts(CopyRow row, int count) {
        String[] texts = new String[count];
        for (int i = 0; i < count; i++) {
            // The order's column may be NULL where the rows come in none.
            int length = Math.max(0, row.length());
            texts[i] = new String(row.bytes(), row.skip(length), length, UTF_8);
        }
        return List.of(texts);
    }
}
