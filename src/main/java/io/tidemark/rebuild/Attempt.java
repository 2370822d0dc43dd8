package io.tidemark.rebuild;

import io.tidemark.clickhouse.TableName;
import java.util.Set;

/**
 * One cut through the source, and the tables that belong to it.
 *
 * @param name the start of its objects' names
 * @param began the server's time before the cut, in microseconds
 * @param was the view as it stood then
 * @param lastBlock the source's last block before the cut
 * @param rows in the snapshot
 * @param touched the only partitions to rebuild, after a sync; or empty
 */
record Attempt(
        String name,
        long began,
        Design was,
        String sourceUuid,
        String oldUuid,
        String newUuid,
        long lastBlock,
        long rows,
        Set<String> touched) {
    static final Attempt NONE = named("");

    static Attempt named(String name) {
        return new Attempt(name, 0, new Design("", ""), "", "", "", 0, 0, Set.of());
    }

    Attempt narrowedTo(Set<String> partitions) {
        return new Attempt(name, began, was, sourceUuid, oldUuid, newUuid, lastBlock, rows, partitions);
    }

    /** The source's rows from before the cut. */
    TableName snapshot() {
        return table("snapshot");
    }

    /** The old target's rows from before the cut. */
    TableName before() {
        return table("before");
    }

    /** What the query makes of the snapshot. */
    TableName history() {
        return table("history");
    }

    /** The snapshot's rows that a {@link Baseline} has not seen. */
    TableName arrived() {
        return table("arrived");
    }

    /** What the query runs over. */
    TableName input(boolean restoring) {
        return restoring ? arrived() : snapshot();
    }

    /** The new table's rows from before the cut. */
    TableName assembled() {
        return table("assembled");
    }

    /** Receives the rows from after the cut, and at last the history. */
    TableName shadow() {
        return table("shadow");
    }

    /** The view that feeds the shadow. One with an inner table can swap only within its database. */
    TableName shadowView(Blueprint blueprint) {
        String database = blueprint.hasInnerTable() ? blueprint.view().name().database() : Workshop.DATABASE;
        return new TableName(database, name + "shadow_view");
    }

    /** The latest row of each key that arrived after the cut, where order matters. */
    TableName latest() {
        return table("latest");
    }

    /** Receives what the new table should receive during the swap. */
    TableName witness() {
        return table("witness");
    }

    TableName table(String role) {
        return new TableName(Workshop.DATABASE, name + role);
    }
}
