package io.tidemark.totals;

import com.google.common.collect.Comparators;
import com.google.common.collect.Sets;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.Session;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * PostgreSQL's statistics on each table and partition that the job reads. They show the changes that leave no stamp in
 * the day that they affect: deletes, rows that move away, TRUNCATE, attached and detached partitions.
 *
 * <p>They rise some seconds after a commit and never before it. So if they are read before the days are recomputed, any
 * change that the recomputation missed shows as a difference at a later reading.
 *
 * @param epoch changes when the statistics are reset or lost
 * @param blind why the totals can change while no counter does, if they can
 */
record Counters(String epoch, List<Table> tables, Optional<String> blind) {
    /**
     * @param removals changes when rows are deleted or truncated
     * @param version changes with every other write that {@code changed_at} may not show
     * @param days those that the table's rows can affect
     */
    record Table(long oid, String removals, String version, Span days, long rows) {
        private Table unsized() {
            return new Table(oid, removals, version, days, 0);
        }
    }

    private static final Pattern READS_THE_CLOCK = Pattern.compile(
            "(?i)\\b(now|(clock|statement|transaction)_timestamp)\\s*\\(|\\b(current_(date|timestamp)|localtimestamp)\\b"
                    + "|'(now|today|yesterday|tomorrow)'");

    /** A crash resets the background writer's statistics with all others, and a promoted standby has its own. */
    private static final String EPOCH = """
            SELECT concat_ws(' ', pg_stat_get_db_stat_reset_time(oid), pg_stat_get_bgwriter_stat_reset_time()),
                   current_setting('track_counts')::boolean
            FROM pg_database WHERE datname = current_database()""";

    private static final String TABLES = """
            WITH RECURSIVE tree(oid, root, bound) AS (
              SELECT oid, oid, NULL::text COLLATE "C" FROM unnest('{%s}'::oid[]) oid
              UNION ALL
              SELECT inhrelid, root,
                     CASE WHEN root = %s AND EXISTS (
                            SELECT FROM pg_partitioned_table JOIN pg_attribute ON attrelid = partrelid AND attnum = partattrs[0]
                            WHERE partrelid = inhparent AND partstrat = 'r' AND partnatts = 1 AND attname = %s)
                          THEN (SELECT pg_get_expr(relpartbound, 0) FROM pg_class c WHERE c.oid = inhrelid)
                          ELSE bound END
              FROM tree JOIN pg_inherits ON inhparent = tree.oid AND NOT inhdetachpending)
            SELECT extract(epoch FROM %s), extract(epoch FROM %s), oid, root, relkind, relfilenode,
                   pg_stat_get_tuples_inserted(oid) AS inserted, pg_stat_get_tuples_updated(oid) AS updated,
                   pg_stat_get_tuples_deleted(oid) AS deleted, greatest(reltuples, pg_stat_get_live_tuples(oid))::bigint AS rows,
                   CASE WHEN relkind = 'v' THEN pg_get_viewdef(oid) ELSE '' END AS query
            FROM tree JOIN pg_class USING (oid) WHERE relkind <> 'p' ORDER BY oid""";

    private static final String LOWER_BOUND = "substring(bound FROM 'FROM [(]''([^'']+)''[)]')::timestamptz";
    private static final String UPPER_BOUND =
            "substring(bound FROM 'TO [(]''([^'']+)''[)]')::timestamptz - interval '1 microsecond'";

    private record Relation(
            long oid,
            long root,
            String kind,
            String removals,
            long inserted,
            long updated,
            Span days,
            long rows,
            String query) {}

    static Counters read(Rollup rollup) {
        return rollup.database().transaction(session -> read(session, rollup.source(), rollup.spec()));
    }

    static Counters read(Session session, Source source, TotalsSpec spec) {
        DaySql day = source.day();
        String sql = TABLES.formatted(
                source.roots().stream().map(String::valueOf).collect(Collectors.joining(",")),
                "'" + source.table().oid() + "'::oid",
                PgSql.literal(spec.day()),
                day.keyOf("CAST(" + LOWER_BOUND + " AS " + day.type() + ")"),
                day.keyOf("CAST(" + UPPER_BOUND + " AS " + day.type() + ")"));
        List<Relation> relations = session.list(sql, row -> relation(row, day.days()));
        long stamped = stampedRoot(source, relations);
        List<Table> tables = relations.stream()
                .map(relation -> table(relation, stamped, spec))
                .toList();
        return session.list(
                        EPOCH,
                        row -> new Counters(row.getString(1), tables, blindness(relations, spec, row.getBoolean(2))))
                .getFirst();
    }

    private static Relation relation(ResultSet row, Days days) throws SQLException {
        Instant first = days.read(row, 1).orElse(days.all().from());
        Instant last = days.read(row, 2).orElse(days.all().to());
        return new Relation(
                row.getLong("oid"),
                row.getLong("root"),
                row.getString("relkind"),
                row.getString("relfilenode") + " " + row.getString("deleted"),
                row.getLong("inserted"),
                row.getLong("updated"),
                days.spanOf(first, last),
                row.getLong("rows"),
                row.getString("query"));
    }

    /** The table whose new rows {@code changed_at} shows, or 0: in a view over several tables it may be any. */
    private static long stampedRoot(Source source, List<Relation> relations) {
        List<Long> roots = relations.stream()
                .filter(relation -> !relation.kind().equals("v"))
                .map(Relation::root)
                .distinct()
                .toList();
        return !source.table().isView() ? source.table().oid() : roots.size() == 1 ? roots.getFirst() : 0;
    }

    private static Table table(Relation relation, long stampedRoot, TotalsSpec spec) {
        // A materialized view gets its rows when it is refreshed, long after their stamps.
        boolean stamped = relation.root() == stampedRoot && !relation.kind().equals("m");
        String version = "%d %d %d"
                .formatted(
                        stamped ? 0 : relation.inserted(),
                        stamped && spec.fixedDay().orElse(false) ? 0 : relation.updated(),
                        relation.query().hashCode());
        return new Table(relation.oid(), relation.removals(), version, relation.days(), relation.rows());
    }

    private static Optional<String> blindness(List<Relation> relations, TotalsSpec spec, boolean counting) {
        List<String> sql = new ArrayList<>(spec.columns().values());
        spec.where().ifPresent(sql::add);
        relations.forEach(relation -> sql.add(relation.query()));
        if (sql.stream().anyMatch(READS_THE_CLOCK.asPredicate())) {
            return Optional.of("the query reads the clock");
        }
        if (relations.stream().anyMatch(relation -> relation.kind().equals("f"))) {
            return Optional.of("the query reads a foreign table");
        }
        return counting ? Optional.empty() : Optional.of("track_counts is off");
    }

    /** The days that may have changed since the earlier reading without a stamp to show it. */
    List<Span> suspects(Counters earlier, Span all) {
        if (blind.isPresent() || !epoch.equals(earlier.epoch)) {
            return List.of(all);
        }
        return Sets.symmetricDifference(versions(), earlier.versions()).stream()
                .map(Table::days)
                .toList();
    }

    /** The days of the tables that were written since the start, less those that lost rows only before it. */
    List<Span> beingWritten(Counters start, Counters lastRun) {
        Set<String> lostEarlier = Sets.difference(Sets.intersection(removals(), start.removals()), lastRun.removals());
        return Sets.difference(versions(), start.versions()).stream()
                .filter(table -> !lostEarlier.contains(table.removals()))
                .map(Table::days)
                .toList();
    }

    private Set<String> removals() {
        return tables.stream().map(Table::removals).collect(Collectors.toSet());
    }

    private Set<Table> versions() {
        return tables.stream().map(Table::unsized).collect(Collectors.toSet());
    }

    /** The rows of the tables that can hold these days. */
    long rowsAtMost(List<Span> spans) {
        return tables.stream()
                .filter(table -> spans.stream().anyMatch(table.days()::overlaps))
                .mapToLong(Table::rows)
                .sum();
    }

    /** Cuts the span where partitions begin, into pieces of so many rows at most, or of one partition. */
    List<Span> partitions(Span span, long mostRows) {
        SortedMap<Instant, Long> rowsFrom = new TreeMap<>();
        tables.stream()
                .filter(table -> table.rows() > 0 && span.overlaps(table.days()))
                .forEach(table ->
                        rowsFrom.merge(Comparators.max(span.from(), table.days().from()), table.rows(), Long::sum));
        List<Span> pieces = new ArrayList<>();
        Instant from = span.from();
        long rows = 0;
        for (Map.Entry<Instant, Long> partition : rowsFrom.entrySet()) {
            if (rows > 0 && rows + partition.getValue() > mostRows) {
                pieces.add(new Span(from, partition.getKey()));
                from = partition.getKey();
                rows = 0;
            }
            rows += partition.getValue();
        }
        pieces.add(new Span(from, span.to()));
        return pieces;
    }

    long largestTable() {
        return tables.stream().mapToLong(Table::rows).max().orElse(0);
    }
}
