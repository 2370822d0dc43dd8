package io.tidemark.totals;

import static java.util.stream.Collectors.joining;

import io.tidemark.base.Refusal;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a job reads, checked against the catalog.
 *
 * @param filter the job's {@code where}, or true
 * @param roots the tables and views that the query reads, those in views and subqueries included
 */
record Source(
        PgTable table,
        DaySql day,
        Term changedAt,
        String filter,
        List<Term> groups,
        List<Term> values,
        List<Long> roots) {

    /** A named expression. Its type has no length or precision, and is no domain. */
    record Term(String name, String sql, String type) {}

    private static final Set<String> TIME_TYPES = Set.of(DaySql.DATE, DaySql.TIMESTAMP, DaySql.TIMESTAMPTZ);

    /** HAVING rejects window functions, whose values would depend on which days are computed together. */
    private static final String TYPES = """
            SELECT ARRAY[%s] FROM (SELECT) one LEFT JOIN (
              SELECT %s FROM %s WHERE false AND %s GROUP BY %s HAVING %s) probe ON true""";

    /** Parsing a query locks all that it reads, so the locks name what no dependency records. */
    private static final String LOCKED = """
            WITH locked AS (
              SELECT c.oid FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
              WHERE l.pid = pg_backend_pid() AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
                AND c.relnamespace <> 'pg_catalog'::regnamespace)
            SELECT DISTINCT oid FROM locked
            WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = oid AND inhparent IN (TABLE locked))
            ORDER BY oid""";

    /** The session must be in a transaction that has read no other table. */
    static Source probe(Session session, PgTable table, TotalsSpec spec, Days days) {
        List<String> keys = Stream.concat(Stream.of(spec.day(), spec.changedAt()), spec.groupBy().stream())
                .toList();
        keys.forEach(table::requireColumn);
        List<String> names = new ArrayList<>(keys);
        names.addAll(spec.columns().keySet());
        List<String> totals =
                spec.columns().values().stream().map(PgSql::expression).toList();
        List<String> expressions = new ArrayList<>();
        keys.forEach(key -> expressions.add(PgSql.name(key)));
        expressions.addAll(totals);
        String filter = spec.where().map(PgSql::expression).orElse("true");

        String probe = TYPES.formatted(
                IntStream.range(0, names.size())
                        .mapToObj("format_type(pg_typeof(coalesce(c%d, NULL)), -1)"::formatted)
                        .collect(joining(", ")),
                IntStream.range(0, names.size())
                        .mapToObj(i -> (i == 1 ? "max(" + expressions.get(i) + ")" : expressions.get(i)) + " AS c" + i)
                        .collect(joining(", ")),
                table.sql(),
                filter,
                PgSql.names(Stream.concat(Stream.of(spec.day()), spec.groupBy().stream())
                        .toList()),
                totals.stream().map(total -> total + " IS NULL").collect(joining(" AND ")));
        String[] types = session.list(probe, row -> (String[]) row.getArray(1).getArray())
                .getFirst();
        List<Term> terms = IntStream.range(0, names.size())
                .mapToObj(i -> new Term(names.get(i), expressions.get(i), types[i]))
                .toList();

        Term day = requireTime("day", terms.get(0), table);
        if (days.bucket() == Bucket.HOUR && day.type().equals(DaySql.DATE)) {
            throw new Refusal("bucket: hour needs a timestamp, and " + day.name() + " is a date");
        }
        return new Source(
                table,
                new DaySql(days, day.sql(), day.type()),
                requireTime("changed_at", terms.get(1), table),
                filter,
                terms.subList(2, keys.size()),
                terms.subList(keys.size(), terms.size()),
                session.list(LOCKED, row -> row.getLong(1)));
    }

    private static Term requireTime(String key, Term term, PgTable table) {
        if (!TIME_TYPES.contains(term.type())) {
            throw new Refusal("%s must be a date or a timestamp, and %s of %s is %s"
                    .formatted(key, term.name(), table.sql(), term.type()));
        }
        return term;
    }

    /** The FROM and WHERE clauses for the rows that count toward these days. */
    String rows(Span span) {
        return "FROM %s WHERE %s AND %s".formatted(table.sql(), day.within(span), filter);
    }

    /**
     * The days with a row stamped since then, or not stamped at all. A stamp without a zone may be in any writer's
     * local time, which is up to 12 hours behind UTC.
     */
    List<Instant> changedDays(Session session, Instant since) {
        return daysWith(session, changedSince(since));
    }

    String changedSince(Instant since) {
        Instant limit = changedAt.type().equals(DaySql.TIMESTAMPTZ) ? since : since.minus(Duration.ofHours(12));
        boolean nullable = table.requireColumn(changedAt.name()).nullable();
        return changedAt.sql() + " >= '" + limit + "'" + (nullable ? " OR " + changedAt.sql() + " IS NULL" : "");
    }

    /** The days with a row stamped between then and now, give or take a writer's fast clock. */
    List<Instant> daysWrittenSince(Session session, Instant since) {
        return daysWith(
                session,
                "%s BETWEEN '%s' AND statement_timestamp() + interval '1 minute'".formatted(changedAt.sql(), since));
    }

    /** It ignores the job's {@code where}, since a row that has just left the filter changes its day too. */
    String daysQuery(String condition) {
        return "SELECT extract(epoch FROM key) FROM (SELECT DISTINCT %s AS key FROM %s WHERE %s) days"
                .formatted(day.key(), table.sql(), condition);
    }

    private List<Instant> daysWith(Session session, String condition) {
        return session.list(daysQuery(condition), row -> day.days().read(row, 1)).stream()
                .flatMap(Optional::stream)
                .toList();
    }

    long daylessRows(Session session) {
        String count = "SELECT count(*) FROM %s WHERE %s AND %s".formatted(table.sql(), day.dayless(), filter);
        return session.list(count, row -> row.getLong(1)).getFirst();
    }
}
