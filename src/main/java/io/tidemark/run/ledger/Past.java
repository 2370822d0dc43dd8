package io.tidemark.run.ledger;

import io.tidemark.run.State;
import io.tidemark.run.Throttle;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reports on a job's runs, units and throughput. Every method runs in the caller's ledger transaction. */
public final class Past {
    /**
     * One run.
     *
     * @param served the service works on it; otherwise it is left to the command that started it
     * @param message why it failed, or what it last reported
     */
    public record Run(
            long run,
            State state,
            boolean served,
            long rows,
            Instant started,
            @Nullable Instant finished,
            String message) {}

    /** Units that were added one after another, from {@code first} to {@code last}; with few units, just one. */
    public record Units(String first, String last, int units, int done, int owned, int held, long rows) {}

    /** Rows a second, in the period that ends at this time. */
    public record Rate(Instant until, double rate) {}

    private static final String RUNS = """
            SELECT id AS run, state, served, rows, started, finished,
                   coalesce(failure, activity::json ->> 'message', '') AS message
            FROM tidemark.run WHERE job = ?1 ORDER BY id DESC LIMIT ?2
            """;
    private static final String UNITS = """
            SELECT (array_agg(name ORDER BY stage, id))[1] AS first, (array_agg(name ORDER BY stage DESC, id DESC))[1] AS last,
                   count(*) AS units, count(*) FILTER (WHERE done) AS done, count(*) FILTER (WHERE NOT done AND owner IS NOT NULL) AS owned,
                   count(hold) FILTER (WHERE NOT done AND NOT starts_with(hold, ?3)) AS held, sum(rows) AS rows
            FROM (SELECT u.*, ntile(?2) OVER (ORDER BY stage, id) AS place
                  FROM tidemark.unit u JOIN tidemark.job j ON j.name = u.job AND j.run = u.run WHERE j.name = ?1) u
            GROUP BY place ORDER BY place
            """;
    /** Ends where the last whole ten seconds do, since a period that is still filling would read as a drop. */
    private static final String RATES = """
            WITH frame AS (SELECT date_bin('10 s', now(), 'epoch') AS ending, make_interval(secs => ?2) AS width),
                 sums AS (SELECT date_bin(width, period, ending) + width AS until, sum(rows) AS rows
                          FROM tidemark.throughput, frame WHERE job = ?1 AND period >= ending - width * ?3 GROUP BY 1)
            SELECT until, coalesce(rows, 0)::float8 / ?2 AS rate
            FROM frame, generate_series(ending - width * (?3 - 1), ending, width) until LEFT JOIN sums USING (until)
            ORDER BY until
            """;

    /** A held unit has no owner, but somebody set the time until which it is held. */
    private static final String QUIET_JOBS = """
            SELECT job FROM tidemark.run r
            WHERE finished IS NULL AND state = 'running' AND hold IS NULL AND resumed < now() - interval '20 s'
              AND NOT EXISTS (SELECT FROM tidemark.throughput WHERE job = r.job AND period > now() - interval '30 s')
              AND NOT EXISTS (SELECT FROM tidemark.unit WHERE run = r.id AND NOT done AND held_until > now() - interval '20 s')
            """;

    private Past() {}

    /** Running jobs that have lately neither started, counted a row nor waited. */
    public static List<String> quietJobs() {
        return Sql.list(String.class, QUIET_JOBS);
    }

    public static List<UnitRow> ownedUnits() {
        return UnitRow.list("run is not null and not done and owner is not null");
    }

    /** The latest first. */
    public static List<Run> runs(String job, int limit) {
        return Sql.records(Run.class, RUNS, job, limit);
    }

    /** The latest run's units, in no more than so many groups. */
    public static List<Units> units(String job, int groups) {
        return Sql.records(Units.class, UNITS, job, groups, Throttle.PACED);
    }

    /** The latest periods, oldest first. Their width is a multiple of ten seconds. */
    public static List<Rate> rates(String job, Duration width, int periods) {
        return Sql.records(Rate.class, RATES, job, Math.toIntExact(width.toSeconds()), periods);
    }
}
