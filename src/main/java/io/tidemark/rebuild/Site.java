package io.tidemark.rebuild;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Statement;
import io.tidemark.clickhouse.TableName;
import io.tidemark.run.Step;
import java.util.List;

/** What every phase of a rebuild works with. */
record Site(RebuildSpec spec, String job, Blueprint blueprint, Workshop workshop, Inserts inserts, Step step) {
    ClickHouse clickHouse() {
        return workshop.clickHouse();
    }

    Parts parts(TableName table) {
        return Parts.of(clickHouse(), table);
    }

    /** A query that may be long, held to the memory limit. */
    <T> List<T> list(String sql, Class<T> row) {
        Statement statement = spec.bounded(workshop.statement(sql))
                .with("max_threads", 4)
                .with("do_not_merge_across_partitions_select_final", 1);
        return clickHouse().list(statement, row);
    }

    long number(String sql) {
        return list(sql, JsonNode.class).getFirst().elements().next().asLong();
    }

    /** The name that a table has now. */
    TableName locate(String uuid) {
        return clickHouse()
                .list(
                        "SELECT database, name AS table FROM system.tables WHERE uuid = " + ChSql.literal(uuid),
                        TableName.class)
                .stream()
                .findFirst()
                .orElseThrow(() -> Fault.lasting("a table of the rebuild was dropped; start anew with --again"));
    }

    /** Has the wanted query feed a table of ours from now on. */
    void feed(TableName table) {
        workshop.create("MATERIALIZED VIEW IF NOT EXISTS %s TO %s AS %s"
                .formatted(
                        new TableName(table.database(), table.table() + "_view").sql(),
                        table.sql(),
                        blueprint.storedSelect()));
    }
}
