package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The table that a job's last rebuild of a view replaced.
 *
 * @param design the view as it was
 * @param lastBlock the table has the source's rows up to this block and no others; empty if rows arrived during the swap
 */
record Kept(
        TableName view,
        TableName table,
        Design design,
        String sourceUuid,
        Optional<Long> lastBlock,
        Instant replaced,
        Instant until) {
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

    /** @param lastBlock the source's last block before the swap */
    static void keep(Site site, Attempt attempt, long lastBlock) {
        Step step = site.step();
        TableName view = site.blueprint().view().name();
        List<Kept> others = new ArrayList<>();
        for (Kept kept : step.notes()
                .find(site.job(), NOTE, Shelf.class)
                .map(Shelf::tables)
                .orElse(List.of())) {
            if (kept.view().equals(view) || kept.isExpired()) {
                Workshop.drop(site.clickHouse(), kept.table());
            } else {
                others.add(kept);
            }
        }
        if (site.spec().keepOldFor().isZero()) {
            step.remember(NOTE, new Shelf(others));
            return;
        }
        TableName table = new TableName(Workshop.DATABASE, attempt.name().replaceFirst("^rebuild", "kept") + "old");
        Instant now = Instant.now();
        Instant until = now.plus(site.spec().keepOldFor());
        new Kept(view, table, attempt.was(), attempt.sourceUuid(), Optional.empty(), now, until).note(step, others);
        site.workshop().createStill(table, attempt.was().table());
        site.workshop().link(site.locate(attempt.oldUuid()), table);
        site.inserts().await();
        if (site.parts(site.blueprint().source().name()).lastBlock() == lastBlock) {
            new Kept(view, table, attempt.was(), attempt.sourceUuid(), Optional.of(lastBlock), now, until)
                    .note(step, others);
        }
    }

    static void tidy(ClickHouse clickHouse, Notes notes) {
        notes.all(NOTE, Shelf.class).forEach((job, shelf) -> {
            if (shelf.tables().stream().allMatch(Kept::isExpired)) {
                shelf.tables().forEach(kept -> Workshop.drop(clickHouse, kept.table()));
                notes.forget(job, NOTE, shelf);
            }
        });
    }

    /**
     * Whether the source's rows that the table lacks still lie in parts of their own. If not, an earlier definition is
     * recomputed instead; with the same definition that would bring nothing back, so it is refused.
     */
    boolean canCatchUp(Blueprint blueprint, Optional<Parts> source) {
        boolean apart = blueprint.source().uuid().equals(sourceUuid)
                && lastBlock.isPresent()
                && source.isPresent()
                && source.get().all().stream()
                        .noneMatch(part -> part.first() <= lastBlock.get() && part.last() > lastBlock.get());
        if (!apart && !blueprint.changesSelect() && !blueprint.changesTable()) {
            throw new Refusal(
                    ("the rows that have reached %s since the rebuild can no longer be told from earlier ones,"
                                    + " so a revert would lose them; the replaced table stays in %s until %s")
                            .formatted(view, table, until));
        }
        return apart;
    }

    private boolean isExpired() {
        return until.isBefore(Instant.now());
    }

    private void note(Step step, List<Kept> others) {
        step.remember(
                NOTE, new Shelf(Stream.concat(others.stream(), Stream.of(this)).toList()));
        step.save();
    }
}
