package io.tidemark.rebuild;

import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
    /** One table's entries. It was born under the name in the first. */
    record Life(String uuid, TableName born, long since, boolean fromStart, boolean expired, Set<String> partitions) {}

    private static final SourceLog NONE = new SourceLog(false, false, false, Set.of(), Set.of());

    private static final String LIVES = """
            SELECT toString(table_uuid) AS uuid,
                   argMin((database, table), event_time_microseconds)::Tuple(database String, table String) AS born,
                   toUnixTimestamp64Micro(min(event_time_microseconds)) AS since,
                   max(event_type = 'NewPart' AND splitByChar('_', part_name)[2] = '1') AS from_start,
                   max(toString(merge_reason) LIKE 'TTLD%%') AS expired,
                   groupUniqArrayIf(partition_id, rows > 0) AS partitions
            FROM system.part_log WHERE error = 0 AND (table_uuid IN (%s) OR (database = %s AND table = %s))
            GROUP BY table_uuid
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
            toUInt64OrZero(splitByChar('_', part_name)[4]) AS level,
            event = 'MergeParts' OR (event = 'NewPart' AND rows > 0) AS written
            SELECT DISTINCT partition_id FROM parts WHERE blocks IN (SELECT blocks FROM parts WHERE rows = 0)
            GROUP BY partition_id, blocks
            HAVING max(event = 'NewPart' AND rows = 0) OR (max(rows > 0) AND max(level) > maxIf(level, written OR rows > 0))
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
        Map<String, Life> lives = new HashMap<>();
        String sql = LIVES.formatted(
                WriteLog.literals(List.of(source.uuid(), target.uuid())),
                ChSql.literal(source.name().database()),
                ChSql.literal(source.name().table()));
        clickHouse.list(sql, Life.class).forEach(life -> lives.put(life.uuid(), life));
        Life fed = lives.remove(target.uuid());
        Life own = lives.get(source.uuid());
        if (own == null) {
            return NONE;
        }
        // A table that we rebuilt lacks whatever its forerunners had lost. Of another's copy, nothing is known.
        boolean rebuilt = Workshop.isOurs(own.born());
        List<Life> line = rebuilt ? List.copyOf(lives.values()) : List.of(own);
        boolean copied = !rebuilt && !own.born().equals(source.name());
        return new SourceLog(
                !copied && line.stream().allMatch(Life::fromStart),
                !copied && !rebuilt && lives.size() > 1 && fed != null && fed.since() < own.since(),
                line.stream().anyMatch(Life::expired),
                line.stream().flatMap(life -> life.partitions().stream()).collect(Collectors.toSet()),
                Set.copyOf(clickHouse.texts(LOST.formatted(
                        WriteLog.literals(line.stream().map(Life::uuid).toList()),
                        ChSql.literal(source.uuid()),
                        WriteLog.literals(empties)))));
    }
}
