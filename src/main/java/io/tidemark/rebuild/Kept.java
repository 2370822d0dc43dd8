package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;
import java.time.Instant;
import java.util.Comparator;
import java.util.Optional;

/**
 * The table that a job's last rebuild replaced.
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
    private static final String NOTE = "table_kept_by_rebuild";

    static Kept require(Notes notes, TableName view) {
        return notes.all(NOTE, Kept.class).values().stream()
                .filter(kept -> kept.view().equals(view))
                .max(Comparator.comparing(Kept::replaced))
                .orElseThrow(() -> new Refusal("there is no replaced table of " + view
                        + " to bring back; one is kept for keep_old after a rebuild"));
    }

    /** @param lastBlock the source's last block before the swap */
    static void keep(Site site, Attempt attempt, long lastBlock) {
        Step step = site.step();
        TableName table = new TableName(Workshop.DATABASE, attempt.name().replaceFirst("^rebuild", "kept") + "old");
        step.notes()
                .find(site.job(), NOTE, Kept.class)
                .ifPresent(kept -> Workshop.drop(site.clickHouse(), kept.table()));
        if (site.spec().keepOldFor().isZero()) {
            step.forget(site.job(), NOTE);
            return;
        }
        Instant now = Instant.now();
        Instant until = now.plus(site.spec().keepOldFor());
        TableName view = site.blueprint().view().name();
        step.remember(NOTE, new Kept(view, table, attempt.was(), attempt.sourceUuid(), Optional.empty(), now, until));
        step.save();
        site.workshop().createStill(table, attempt.was().table());
        site.workshop().link(site.locate(attempt.oldUuid()), table);
        site.inserts().await();
        if (site.parts(site.blueprint().source().name()).lastBlock() == lastBlock) {
            step.remember(
                    NOTE,
                    new Kept(view, table, attempt.was(), attempt.sourceUuid(), Optional.of(lastBlock), now, until));
        }
    }

    static void tidy(ClickHouse clickHouse, Notes notes) {
        notes.all(NOTE, Kept.class).forEach((job, kept) -> {
            if (kept.until().isBefore(Instant.now())) {
                Workshop.drop(clickHouse, kept.table());
                notes.forget(job, NOTE, kept);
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
}
