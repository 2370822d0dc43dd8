package io.tidemark.totals;

import com.google.common.hash.Hashing;
import io.tidemark.base.Fault;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.postgres.Horizon;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.run.Definition;
import io.tidemark.run.Options;
import java.nio.charset.StandardCharsets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** A job's definition, bound to the live source and target. */
record Rollup(Definition<TotalsSpec> definition, Database database, Source source, Target target) {
    /** The first and last day that have a row. */
    record Extent(Instant first, Instant last) {}

    /** Refuses a definition that does not fit the schemas, and changes nothing. */
    static Rollup bind(Definition<TotalsSpec> definition, Database database) {
        TotalsSpec spec = definition.spec();
        Days days = new Days(spec.unit(), definition.zone());
        PgTable table = database.postgres().session(session -> {
            Horizon.require(session);
            return PgTable.require(session, spec.from());
        });
        return refusingBadSql(() -> database.transaction(session -> {
            Source source = Source.probe(session, table, spec, days);
            Rollup rollup = new Rollup(definition, database, source, Target.inspect(session, spec, source));
            Comparison trial = rollup.comparison(days.spanOf(Instant.EPOCH), Rules.STRICT);
            session.committing()
                    .execute("EXPLAIN " + (rollup.target.changes().isEmpty() ? trial.write() : trial.read()));
            return rollup;
        }));
    }

    private static Rollup refusingBadSql(Supplier<Rollup> binding) {
        try {
            return binding.get();
        } catch (Fault fault) {
            if (fault.nature() == Fault.Nature.LASTING) {
                throw new Refusal("the job's keys do not fit its tables: " + fault.getMessage());
            }
            throw fault;
        }
    }

    TotalsSpec spec() {
        return definition.spec();
    }

    Days days() {
        return source.day().days();
    }

    /** A hash of all that the totals depend on but the rows. */
    String fingerprint() {
        String json = Json.write(List.of(
                spec().meaning(),
                days().zone().getId(),
                source.roots(),
                target.storage(),
                target.fields(),
                target.timestamps()));
        return Hashing.sha256().hashString(json, StandardCharsets.UTF_8).toString();
    }

    Comparison comparison(Span span, Rules rules) {
        return new Comparison(spec(), source, target, span, rules);
    }

    /** Compares without writing. */
    List<Day> compare(Span span, Rules rules, Duration timeout) {
        return database.transaction(timeout, session -> {
            // The lanes are all the cores that the job may take. Workers on top of them only add overhead.
            session.defer("SET LOCAL max_parallel_workers_per_gather = 0");
            return session.committing().list(comparison(span, rules).read(), this::readDay);
        });
    }

    Day readDay(ResultSet row) throws SQLException {
        if (!row.getBoolean("whole")) {
            throw Fault.passing(
                    "rows of " + target.sql() + " changed, or a trigger skipped them, as they were written");
        }
        Instant key = Instant.ofEpochSecond(row.getLong(1));
        Day.Fate fate = Day.Fate.valueOf(row.getString("fate"));
        if (fate == Day.Fate.FAILED) {
            return Day.failed(
                    key,
                    List.of(row.getString("misfit")),
                    "the column would round or cut a value; widen it, or round in the expression");
        }
        return new Day(
                key,
                fate,
                row.getLong("source_rows"),
                row.getLong("fresh"),
                row.getLong("stored"),
                List.of((String[]) row.getArray("columns").getArray()),
                row.getLong("digest"),
                "");
    }

    /** The days of the span that have stored totals. */
    Optional<Extent> storedExtent(Session session, Span span) {
        return extent(session, storedEnds(span));
    }

    /** The days of the span that have source rows or stored totals. */
    Optional<Extent> extent(Session session, Span span) {
        DaySql day = source.day();
        String rows = "SELECT %s, %s FROM %s WHERE %s"
                .formatted(
                        day.keyOf("min(" + day.column() + ")"),
                        day.keyOf("max(" + day.column() + ")"),
                        source.table().sql(),
                        day.within(span));
        return extent(session, target.exists() ? rows + " UNION ALL " + storedEnds(span) : rows);
    }

    private String storedEnds(Span span) {
        DaySql day = source.day();
        String column = target.day().column();
        return "SELECT %s, %s FROM %s WHERE %s"
                .formatted(
                        day.keyOfDate("min(" + column + ")"),
                        day.keyOfDate("max(" + column + ")"),
                        target.sql(),
                        day.among(column, span));
    }

    private Optional<Extent> extent(Session session, String ends) {
        return session.first(
                "SELECT extract(epoch FROM min(low)), extract(epoch FROM max(high)) FROM (" + ends
                        + ") ends(low, high)",
                row -> days().read(row, 1).isEmpty()
                        ? null
                        : new Extent(Instant.ofEpochSecond(row.getLong(1)), Instant.ofEpochSecond(row.getLong(2))));
    }

    /** Refuses the removal of so many totals, unless it is within {@code max_removed} or forced. */
    void checkRemoval(long removals, Options options) {
        if (removals > 0) {
            spec().removalLimit().check(target.sql(), removals, database.statement(target::rows), options);
        }
    }
}
