package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ClickHouse;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;

/** Which insert wrote which part, from the server's logs. */
final class WriteLog {
    /** @param time in microseconds */
    record Write(String statement, String table, String partitionId, long block, long rows, long time) {}

    /** A client may give one query id to insert after insert, so an insert is its id and its start. */
    private static final String WRITES = """
            WITH written AS (
                SELECT query_id, toString(table_uuid) AS uuid, partition_id, rows,
                       toInt64(splitByChar('_', part_name)[-2]) AS block,
                       toUnixTimestamp64Micro(event_time_microseconds) AS time
                FROM system.part_log
                WHERE event_date >= toDate(toDateTime(intDiv(%1$d, 1000000))) AND event_time >= intDiv(%1$d, 1000000)
                  AND event_type = 'NewPart' AND error = 0 AND toString(table_uuid) IN (%2$s)),
            begun AS (
                SELECT DISTINCT query_id, toUnixTimestamp64Micro(query_start_time_microseconds) AS start
                FROM system.query_log
                WHERE event_date >= toDate(toDateTime(intDiv(%1$d, 1000000))) AND event_time >= intDiv(%1$d, 1000000)
                  AND query_id IN (SELECT query_id FROM written))
            SELECT if(query_id = '', '', concat(query_id, '@', toString(ifNull(start, 0)))) AS statement,
                   uuid AS table, partition_id, block, rows, time
            FROM written ASOF LEFT JOIN begun ON written.query_id = begun.query_id AND written.time >= begun.start
            """;

    private static final String LOGS =
            "SELECT count() FROM system.tables WHERE database = 'system' AND name IN ('part_log', 'query_log')";

    private WriteLog() {}

    static void require(ClickHouse clickHouse) {
        if (clickHouse.number(LOGS) == 2) {
            return;
        }
        clickHouse.execute("SYSTEM FLUSH LOGS"); // the server creates them at their first flush
        if (clickHouse.number(LOGS) < 2) {
            throw new Refusal("a target that is not a ReplacingMergeTree can be rebuilt exactly only with"
                    + " system.part_log and system.query_log: add <part_log> and <query_log> to the server's"
                    + " configuration, and grant SELECT on them");
        }
    }

    /** The parts written since a time into the tables with these UUIDs. */
    static List<Write> since(ClickHouse clickHouse, long time, String... tables) {
        clickHouse.execute("SYSTEM FLUSH LOGS");
        return clickHouse.list(WRITES.formatted(time, literals(Arrays.asList(tables))), Write.class);
    }

    static String literals(Collection<String> texts) {
        return texts.stream().map(ChSql::literal).collect(Collectors.joining(", "));
    }
}
