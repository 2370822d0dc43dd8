package io.tidemark.totals;

import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Tells totals that somebody has written since the last run from those whose source has changed. */
final class Edits {
    private static final String NOTE = "totals_next_transaction";

    private static final String NEXT_TRANSACTION = "SELECT pg_snapshot_xmax(pg_current_snapshot())::xid";

    private static final String DAYS =
            "SELECT DISTINCT extract(epoch FROM %s) FROM %s WHERE age(xmin) <= age('%d'::xid)";

    private Edits() {}

    /** Call when a run has written its last day. */
    static void mark(Rollup rollup, Step step) {
        step.remember(
                NOTE,
                rollup.database()
                        .postgres()
                        .session(session -> session.list(NEXT_TRANSACTION, row -> row.getLong(1)))
                        .getFirst());
    }

    /** None if a run is writing too, since its rows look the same. */
    static List<Instant> days(Rollup rollup, Notes notes) {
        String job = rollup.definition().name();
        Target target = rollup.target();
        Optional<Long> mark = notes.find(job, NOTE, Long.class);
        if (mark.isEmpty() || !target.exists()) {
            return List.of();
        }
        String sql = DAYS.formatted(rollup.source().day().keyOfDate(target.day().column()), target.sql(), mark.get());
        List<Optional<Instant>> days = rollup.database()
                .statement(session -> session.list(sql, row -> rollup.days().read(row, 1)));
        boolean undisturbed = Backlog.of(notes, job).isEmpty() && mark.equals(notes.find(job, NOTE, Long.class));
        return undisturbed ? days.stream().flatMap(Optional::stream).toList() : List.of();
    }
}
