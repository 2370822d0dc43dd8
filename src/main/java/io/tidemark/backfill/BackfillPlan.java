package io.tidemark.backfill;

import io.tidemark.postgres.PgTable;
import io.tidemark.run.Plan;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.SummingViews;
import io.tidemark.transfer.Target;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** What {@code plan} says of a backfill. */
final class BackfillPlan {
    private static final String LEADING_INDEX = """
            SELECT 1 FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
            WHERE i.indrelid = ?::oid AND a.attname = ? AND i.indisvalid AND i.indpred IS NULL
            """;

    private BackfillPlan() {}

    static Plan of(Backfill backfill) {
        Mapping mapping = backfill.mapping();
        Target target = mapping.target();
        boolean missing = NewTable.isProposed(target.table());
        boolean hasRows = backfill.checkStart();
        String scope = backfill.spec().scope(Instant.now()).condition();

        SequencedMap<String, String> facts = new LinkedHashMap<>();
        facts.put("source", mapping.source().sql());
        facts.put("key", String.join(", ", mapping.keyNames()));
        facts.put("rows", "about %,d".formatted(backfill.estimate(scope).rows()));
        facts.put("target", target.describe(hasRows));
        target.stamp().ifPresent(column -> facts.put("version", column + " takes the time of the read"));

        List<String> sql = new ArrayList<>();
        if (missing) {
            sql.add(target.table().createQuery());
        }
        String chunk = "{range of keys} AND " + scope;
        backfill.via()
                .ifPresent(via -> facts.put(
                        "via",
                        via.sync() + ", which delivers the events queued in "
                                + via.outbox().table().sql()));
        sql.addAll(backfill.via()
                .map(via -> List.of(via.insert(chunk) + via.onConflict()))
                .orElseGet(() -> List.of(
                        "COPY (" + mapping.select(chunk) + ") TO STDOUT (FORMAT binary)",
                        backfill.writer().sql())));
        return new Plan(facts, sql, risks(backfill, hasRows));
    }

    private static List<String> risks(Backfill backfill, boolean hasRows) {
        Mapping mapping = backfill.mapping();
        PgTable source = mapping.source();
        List<String> risks = new ArrayList<>(mapping.risks());
        String leading = mapping.key().getFirst().name();
        if (!source.isView()
                && backfill.postgres()
                        .session(session -> session.first(LEADING_INDEX, _ -> true, source.oid(), leading))
                        .isEmpty()) {
            risks.add("No index begins with the key, so every chunk reads the whole table.\nCREATE INDEX ON %s (%s)"
                    .formatted(source.sql(), mapping.keyList()));
        }
        SummingViews views = backfill.views();
        if (hasRows && !views.views().isEmpty()) {
            risks.add(views.risk(backfill.spec().rebuildViews()));
        }
        risks.addAll(backfill.throttle().risks());
        return risks;
    }
}
