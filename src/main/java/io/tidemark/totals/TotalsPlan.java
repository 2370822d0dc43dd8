package io.tidemark.totals;

import io.tidemark.base.Durations;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.Session;
import io.tidemark.run.Plan;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.SequencedMap;

/** What {@code plan} says about a totals job. */
record TotalsPlan(Rollup rollup, Session session) {
    private static final long LARGE_TABLE = 10_000_000;

    Plan plan() {
        TotalsSpec spec = rollup.spec();
        Source source = rollup.source();
        Target target = rollup.target();
        Counters counters = Counters.read(session, source, spec);

        SequencedMap<String, String> facts = new LinkedHashMap<>();
        facts.put("source", source.table().sql());
        facts.put(
                "rows",
                String.format(
                        Locale.ROOT,
                        "about %,d",
                        counters.rowsAtMost(List.of(rollup.days().all()))));
        facts.put("target", target.sql() + (target.exists() ? "" : " (to be created)"));
        facts.put("bucket", spec.unit() + " in " + rollup.days().zone());
        facts.put(
                "source keeps", spec.sourceKeeps().span().map(Durations::format).orElse("forever"));
        facts.put("closed after", spec.closedAfter().map(Durations::format).orElse("never"));
        facts.put("audit every", spec.auditCycle().map(Durations::format).orElse("never"));

        Instant now = Survey.now(session);
        List<String> sql = new ArrayList<>(target.changes());
        sql.add(source.daysQuery(source.changedSince(now.minus(spec.stampMargin()))));
        sql.add(rollup.comparison(rollup.days().spanOf(now), Rules.STRICT).write());
        return new Plan(facts, sql, risks(counters));
    }

    private List<String> risks(Counters counters) {
        TotalsSpec spec = rollup.spec();
        Source source = rollup.source();
        List<String> risks = new ArrayList<>();
        addIndexRisk(risks, spec.changedAt(), "every run reads all of it to find what changed");
        if (!spec.day().equals(spec.changedAt())) {
            addIndexRisk(risks, spec.day(), "recomputing one " + spec.unit() + " reads a whole table or partition");
        }
        counters.blind()
                .ifPresent(cause ->
                        risks.add("Every run recomputes all days within source_keeps, because " + cause + "."));
        if (source.roots().size() > 1) {
            risks.add(
                    "The query reads views or other tables. A write to those that changed_at may not show makes the next"
                            + " run recompute all days within source_keeps.");
        }
        if (counters.largestTable() > LARGE_TABLE && !spec.fixedDay().orElse(false)) {
            risks.add(
                    "Any UPDATE may move a row out of its day, so the next run recomputes that whole table or partition."
                            + " If " + spec.day() + " never changes, set fixed_day: true.");
        }
        rollup.target().values().stream()
                .filter(value -> value.tolerance().isPresent())
                .forEach(value ->
                        risks.add(value.name() + " is a floating-point total, so its last digits are not exact."
                                + " Cast its input to numeric."));
        return risks;
    }

    private void addIndexRisk(List<String> risks, String column, String cost) {
        List<String> statements = Indexes.missing(session, rollup.source().table(), column);
        if (!statements.isEmpty()) {
            risks.add("%s has no index on %s, so %s.\n%s"
                    .formatted(rollup.source().table().sql(), column, cost, String.join("\n", statements)));
        }
    }
}
