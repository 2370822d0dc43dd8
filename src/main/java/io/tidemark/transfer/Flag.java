package io.tidemark.transfer;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.run.Notes;
import io.tidemark.run.Step;

/** A row of {@code tidemark.backfills_in_progress}, by which applications know that a table is not complete yet. */
public record Flag(String target) {
    /** The table is named as the application names it: without its database, if that is the one of the URL. */
    public static void raise(Step step, ClickHouse clickHouse, TableName table) {
        step.remember(Notes.BACKFILL_IN_PROGRESS, on(clickHouse, table));
    }

    public static Flag on(ClickHouse clickHouse, TableName table) {
        return new Flag(table.database().equals(clickHouse.database()) ? table.table() : table.toString());
    }

    public static void refuseRepairWhileUp(Step step, String job) {
        if (step.options().has("repair")
                && step.notes()
                        .find(job, Notes.BACKFILL_IN_PROGRESS, Flag.class)
                        .isPresent()) {
            throw unfinished(job);
        }
    }

    /** Why a table cannot be repaired while this job is filling it. */
    public static Refusal unfinished(String job) {
        return new Refusal(
                job + " is not finished, and would send the repaired rows again; run it to its end, or cancel it");
    }

    public static void lower(Step step, String job) {
        step.forget(job, Notes.BACKFILL_IN_PROGRESS);
    }
}
