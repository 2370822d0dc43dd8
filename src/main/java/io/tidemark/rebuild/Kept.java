package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/**
 * The table that a job's last rebuild of a view replaced, with the snapshot of the source that goes with it.
 *
 * @param design the view as it was
 */
record Kept(TableName view, Baseline baseline, Design design, Instant replaced, Instant until) {
    /** A job's note. It has several when a repair has also rebuilt views downstream. */
    record Shelf(List<Kept> tables) {}

    private static final String NOTE = "tables_kept_by_rebuild";

    static Kept require(Notes notes, TableName view) {
        return notes.all(NOTE, Shelf.class).values().stream()
                .flatMap(shelf -> shelf.tables().stream())
                .filter(kept -> kept.view().equals(view) && !kept.isExpired())
                .max(Comparator.comparing(Kept::replaced))
                .orElseThrow(() -> new Refusal("there is no replaced table of " + view
                        + " to bring back; one is kept for keep_old after a rebuild"));
    }

    /** @param rebuilt all other partitions have left the copy of the old table for the new one */
    static void keep(Site site, Attempt attempt, Set<String> rebuilt) {
        Step step = site.step();
        TableName view = site.blueprint().view().name();
        List<Kept> others = new ArrayList<>();
        for (Kept kept : step.notes()
                .find(site.job(), NOTE, Shelf.class)
                .map(Shelf::tables)
                .orElse(List.of())) {
            if (kept.view().equals(view) || kept.isExpired()) {
                kept.drop(site.clickHouse());
            } else {
                others.add(kept);
            }
        }
        if (site.spec().keepOldFor().isZero()) {
            step.remember(NOTE, new Shelf(others));
            return;
        }
        Attempt names = Attempt.named(attempt.name().replaceFirst("^rebuild", "kept"));
        Baseline baseline = Baseline.of(attempt, names.table("old"), names.table("source"));
        Instant now = Instant.now();
        others.add(new Kept(
                view, baseline, attempt.was(), now, now.plus(site.spec().keepOldFor())));
        step.remember(NOTE, new Shelf(others));
        step.save();

        Workshop workshop = site.workshop();
        workshop.createStill(baseline.table(), attempt.was().table());
        if (site.blueprint().target().isIdempotent()) {
            // Its cut is not sharp, so only the table itself has seen the whole snapshot.
            workshop.copy(site.locate(attempt.oldUuid()), baseline.table(), _ -> true);
        } else {
            workshop.copy(attempt.before(), baseline.table(), _ -> true);
            if (attempt.was().table().equals(site.blueprint().wanted().table())) {
                workshop.copy(attempt.assembled(), baseline.table(), partition -> !rebuilt.contains(partition));
            }
        }
        // Last, since a baseline is used only if its snapshot has the right number of rows.
        workshop.createStill(
                baseline.snapshot(),
                Design.tableOf(
                        ChTable.require(site.clickHouse(), attempt.snapshot()).createQuery()));
        workshop.link(attempt.snapshot(), baseline.snapshot());
    }

    static void tidy(ClickHouse clickHouse, Notes notes) {
        notes.all(NOTE, Shelf.class).forEach((job, shelf) -> {
            if (shelf.tables().stream().allMatch(Kept::isExpired)) {
                shelf.tables().forEach(kept -> kept.drop(clickHouse));
                notes.forget(job, NOTE, shelf);
            }
        });
    }

    Refusal cannotCatchUp() {
        return new Refusal(("the source of %s has had rows changed or removed since the rebuild, so those that arrived"
                        + " cannot be told apart and a revert would lose them; the replaced table stays in %s until %s")
                .formatted(view, baseline.table(), until));
    }

    private boolean isExpired() {
        return until.isBefore(Instant.now());
    }

    private void drop(ClickHouse clickHouse) {
        baseline.tables().forEach(table -> Workshop.drop(clickHouse, table));
    }
}
