package io.tidemark.rebuild;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Statement;
import io.tidemark.clickhouse.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * What {@code part_log} says has become of the source's partitions.
 *
 * @param complete it reaches back to the source's first insert, so what it does not show has not happened
 * @param replaced the source has taken the name of a table that the target is older than
 * @param expired a TTL has deleted rows
 * @param seen the partitions that have had rows
 * @param lost those from which a part was dropped, detached, truncated or moved away
 */
record SourceLog(boolean complete, boolean replaced, boolean expired, Set<String> seen, Set<String> lost) {
    /**
     * One table's entries.
     *
     * @param born its name in the first, which {@code firstInsert} wrote at the time {@code since}
     */
    record Life(
            String uuid,
            TableName born,
            String firstInsert,
            long since,
            Set<TableName> names,
            boolean fromStart,
            boolean expired,
            Set<String> partitions) {}

    private static final SourceLog NONE = new SourceLog(false, false, false, Set.of(), Set.of());

    private static final String LIVES = """
            WITH (database, table)::Tuple(database String, table String) AS name, event_time_microseconds AS time
            SELECT toString(table_uuid) AS uuid, argMin(name, time) AS born, argMin(query_id, time) AS first_insert,
                   toUnixTimestamp64Micro(min(time)) AS since, groupUniqArray(name) AS names,
                   max(event_type = 'NewPart' AND splitByChar('_', part_name)[2] = '1') AS from_start,
                   max(toString(merge_reason) LIKE 'TTLD%%') AS expired, groupUniqArrayIf(partition_id, rows > 0) AS partitions
            FROM system.part_log WHERE error = 0 AND (table_uuid IN (%s) OR (%s) OR (%s))
            GROUP BY table_uuid ORDER BY since DESC
            """;

    /**
     * A part is taken away by covering it with an empty one: the same blocks, a level higher. That is logged as a new
     * part, but after a move only once it is removed. Merges are logged as such, and mutations keep the level.
     */
    private static final String LOST = """
            WITH parts AS (
                SELECT table_uuid, partition_id, part_name, rows, toString(event_type) AS event
                FROM system.part_log WHERE error = 0 AND table_uuid IN (%1$s) AND event IN ('NewPart', 'MergeParts', 'RemovePart')
                UNION ALL SELECT toUUID(%2$s), splitByChar('_', name)[1], name, 0, '' FROM (SELECT arrayJoin([%3$s]::Array(String)) AS name)),
            (table_uuid, arraySlice(splitByChar('_', part_name), 1, 3)) AS blocks,
            toUInt64OrZero(splitByChar('_', part_name)[4]) AS level
            SELECT DISTINCT partition_id FROM parts WHERE blocks IN (SELECT blocks FROM parts WHERE rows = 0)
            GROUP BY partition_id, blocks
            HAVING max(event = 'NewPart' AND rows = 0) OR (max(rows > 0) AND max(level) > maxIf(level, event = 'MergeParts' OR rows > 0))
            """;

    static SourceLog read(ClickHouse clickHouse, ChTable source, ChTable target) {
        try {
            List<String> empties =
                    clickHouse.texts("SELECT name FROM system.parts WHERE rows = 0 AND " + Parts.in(source.name()));
            clickHouse.execute("SYSTEM FLUSH LOGS");
            return read(clickHouse, source, target, empties);
        } catch (Fault e) {
            if (e.nature() != Fault.Nature.LASTING) {
                throw e;
            }
            return NONE; // a Replacing target is rebuilt without the log, or the right to read it
        }
    }

    private static SourceLog read(ClickHouse clickHouse, ChTable source, ChTable target, List<String> empties) {
        String uuids = WriteLog.literals(List.of(source.uuid(), target.uuid()));
        List<Life> lives = clickHouse.list(
                patient(LIVES.formatted(uuids, Parts.in(source.name()), Parts.in(target.name()))), Life.class);
        List<Life> line = lineOf(source, lives);
        if (line.isEmpty()) {
            return NONE;
        }
        Life first = line.getLast();
        // Of a table that was filled under another name, the log cannot say what it was filled from.
        boolean original = first.born().equals(source.name());
        boolean hadNamesake = lives.stream()
                .anyMatch(life -> life.since() < first.since() && life.names().contains(source.name()));
        boolean targetIsOlder = lineOf(target, lives).stream()
                .anyMatch(life ->
                        life.since() < first.since() && !life.firstInsert().equals(first.firstInsert()));
        String lost = LOST.formatted(
                WriteLog.literals(line.stream().map(Life::uuid).toList()),
                ChSql.literal(source.uuid()),
                WriteLog.literals(empties));
        return new SourceLog(
                original && line.stream().allMatch(Life::fromStart),
                original && hadNamesake && targetIsOlder,
                line.stream().anyMatch(Life::expired),
                line.stream().flatMap(life -> life.partitions().stream()).collect(Collectors.toSet()),
                clickHouse.list(patient(lost), JsonNode.class).stream()
                        .map(row -> row.path("partition_id").asText())
                        .collect(Collectors.toSet()));
    }

    /** A table, and those whose place it took by rebuilds, the newest first. It carries on their history and their losses. */
    private static List<Life> lineOf(ChTable table, List<Life> newestFirst) {
        List<Life> line = new ArrayList<>();
        for (Life life : newestFirst) {
            if (line.isEmpty()
                    ? life.uuid().equals(table.uuid())
                    : Workshop.isOurs(line.getLast().born()) && life.names().contains(table.name())) {
                line.add(life);
            }
        }
        return line;
    }

    /** The log is not indexed by table. */
    private static Statement patient(String sql) {
        return Statement.of(sql).within(Duration.ofHours(1));
    }
}
