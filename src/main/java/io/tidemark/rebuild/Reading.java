package io.tidemark.rebuild;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Target.Engine;

/** How a copy of the source is read. */
enum Reading {
    /** Every row, as a view sees them. */
    RAW("", ""),
    FINAL(" FINAL", ""),
    FINAL_BY_PARTITION(" FINAL", " SETTINGS do_not_merge_across_partitions_select_final = 1");

    private static final String TIES = """
            SELECT 1 FROM %1$s WHERE (SELECT count() FROM %1$s WHERE %2$s) > 0 AND %3$s IN (SELECT %3$s FROM %1$s WHERE %2$s)
            GROUP BY %3$s HAVING min(_partition_id) != max(_partition_id) LIMIT 1
            """;

    private final String modifier;
    private final String settings;

    Reading(String modifier, String settings) {
        this.modifier = modifier;
        this.settings = settings;
    }

    static Reading of(ChTable source) {
        return source.family().equals("MergeTree") ? RAW : FINAL;
    }

    /**
     * A row that moved to another partition may have the version of the deletion mark that it left behind, and FINAL
     * would let the later partition win. A writer that moves rows so means each partition to be read by itself.
     */
    static Reading of(Site site, TableName snapshot) {
        ChTable source = site.blueprint().source();
        Target shape = new Target(source, Engine.REPLACING);
        if (!source.family().equals("ReplacingMergeTree")
                || shape.arguments().size() < 2
                || source.partitionKey().isEmpty()) {
            return of(source);
        }
        String version = "cityHash64(%s, %s)"
                .formatted(shape.keyHash(), ChSql.name(shape.arguments().getFirst()));
        String ties =
                TIES.formatted(snapshot.sql(), ChSql.name(shape.arguments().getLast()), version);
        return site.list(ties, JsonNode.class).isEmpty() ? FINAL : FINAL_BY_PARTITION;
    }

    String from(TableName table, String filter) {
        return "FROM " + table.sql() + modifier + " WHERE " + filter + settings;
    }
}
