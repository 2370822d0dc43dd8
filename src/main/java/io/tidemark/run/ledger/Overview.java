package io.tidemark.run.ledger;

import io.tidemark.run.Activity;
import io.tidemark.run.State;
import io.tidemark.run.Verdict;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** All that the ledger says of a job and its latest run, read in one statement. */
public record Overview(
        String job,
        String kind,
        boolean adHoc,
        boolean paused,
        @Nullable String problem,
        @Nullable Activity errand,
        @Nullable Verdict verdict,
        @Nullable Instant verified,
        @Nullable Instant lastSuccess,
        long rejects,
        long totalRows,
        long holds,
        long lockLosses,
        long run,
        State state,
        boolean cancelling,
        long rows,
        long expected,
        @Nullable Activity activity,
        @Nullable String hold,
        @Nullable String failure,
        @Nullable Instant started,
        @Nullable Instant finished,
        int owners,
        double rate) {

    private static final String QUERY = """
            SELECT j.name AS job, j.kind, j.keys IS NOT NULL AS ad_hoc, j.paused, j.problem,
                   CASE WHEN j.errand_seen > now() - interval '30 s' THEN j.errand::json END AS errand,
                   j.verdict::json, j.verified, j.last_success, j.rejects, j.total_rows, j.holds, j.lock_losses,
                   r.id AS run, coalesce(r.state, 'new') AS state, r.cancelling, r.rows, r.expected, r.activity::json,
                   coalesce(r.hold, u.hold) AS hold, r.failure, r.started, r.finished, u.owners,
                   least(t.rows, r.rows) / greatest(extract(epoch FROM now() - w.since), 0.5) AS rate
            FROM tidemark.job j
            LEFT JOIN tidemark.run r ON r.id = j.run
            CROSS JOIN LATERAL (SELECT greatest(r.resumed, date_bin('10 s', now() - interval '20 s', 'epoch')) AS since) w
            CROSS JOIN LATERAL (SELECT max(hold) AS hold, count(owner) AS owners FROM tidemark.unit WHERE run = r.id AND NOT done) u
            CROSS JOIN LATERAL (SELECT coalesce(sum(rows), 0) AS rows FROM tidemark.throughput
                                WHERE job = j.name AND period > w.since - interval '10 s') t
            """;

    public static List<Overview> all() {
        return Sql.records(Overview.class, QUERY + "ORDER BY j.name");
    }

    public static List<Overview> of(String job) {
        return Sql.records(Overview.class, QUERY + "WHERE j.name = ?1", job);
    }

    /** A job that the ledger has not heard of. */
    public static Overview unknown(String job, String kind) {
        return new Overview(
                job, kind, false, false, null, null, null, null, null, 0, 0, 0, 0, 0, State.NEW, false, 0, 0, null,
                null, null, null, null, 0, 0);
    }
}
