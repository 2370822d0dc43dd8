package io.tidemark.sync;

import io.tidemark.clickhouse.Block;
import io.tidemark.postgres.PgTable;
import io.tidemark.run.Step;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.PgSource.Facts;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Decides on the target's rows for which the source delivers nothing. */
final class Orphans {
    private Orphans() {}

    /**
     * The keys of those that must go. A row that was deleted goes if the job removes deleted rows and the row is within
     * {@code source_keeps}. One that no longer meets {@code where} goes too, unless the target's copy does not meet it
     * either, which makes that history or another writer's. A row that does not fit keeps its last good version.
     *
     * @param unannounced no event names these rows, so a deleted one, too, must be within {@code where}
     */
    static Block leaving(Step step, Sync sync, Block rows, boolean unannounced) {
        List<Facts> facts = sync.source(step).examine(rows);
        boolean copiesTell = holdsColumnsOfWhere(sync);
        return rows.keys(row -> {
            Facts fact = facts.get(row);
            boolean foreign = copiesTell && Boolean.FALSE.equals(fact.meetsWhere());
            return fact.exists()
                    ? !fact.delivered() && !foreign
                    : sync.spec().removesDeleted() && Boolean.TRUE.equals(fact.recent()) && !(unannounced && foreign);
        });
    }

    static boolean holds(Mapping mapping, PgTable.Column column) {
        return mapping.columns().stream().anyMatch(mapped -> mapped.origin().equals(Optional.of(column)));
    }

    private static boolean holdsColumnsOfWhere(Sync sync) {
        String where = sync.spec().where().orElse("");
        return sync.mapping().source().columns().stream()
                .filter(column -> Pattern.compile("(?i)(?<!\\w)" + Pattern.quote(column.name()) + "(?!\\w)")
                        .matcher(where)
                        .find())
                .allMatch(column -> holds(sync.mapping(), column));
    }
}
