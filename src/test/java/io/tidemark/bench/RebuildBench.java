package io.tidemark.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import io.tidemark.rebuild.Views;
import io.tidemark.testing.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Views over workloads/events, beside what a user would run: clone the table, fill it, exchange. {@code -Dviews=a,b}
 * chooses among them, and {@code -Dalone=true} leaves the alternatives out.
 */
class RebuildBench {
    private static final long BATCH = 10_000_000;
    private static final String TOTALS = """
            CREATE TABLE days (day Date, target_type LowCardinality(String), action UInt8, events UInt64)
            ENGINE = SummingMergeTree PARTITION BY toYear(day) ORDER BY (day, target_type, action);
            CREATE MATERIALIZED VIEW days_mv TO days AS
            SELECT toDate(created_at) AS day, target_type, action, count() AS events FROM events GROUP BY day, target_type, action;
            CREATE TABLE authors (author_id UInt64, action UInt8, events UInt64) ENGINE = SummingMergeTree ORDER BY (author_id, action);
            CREATE MATERIALIZED VIEW authors_mv TO authors AS
            SELECT author_id, action, count() AS events FROM events GROUP BY author_id, action;
            CREATE TABLE reach (day Date, target_type LowCardinality(String), authors AggregateFunction(uniq, UInt64),
                                newest SimpleAggregateFunction(max, UInt64))
            ENGINE = AggregatingMergeTree PARTITION BY toYear(day) ORDER BY (day, target_type);
            CREATE MATERIALIZED VIEW reach_mv TO reach AS
            SELECT toDate(created_at) AS day, target_type, uniqState(author_id) AS authors, max(id) AS newest FROM events GROUP BY day, target_type
            """;
    private static final Map<String, String> COMPARED = ImmutableMap.of(
            "contributions", "*",
            "days", "*",
            "authors", "*",
            "reach", "day, target_type, finalizeAggregation(authors), newest");

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Views views = new Views(box);
    private final long rows = Race.size("rows", 20_000_000);

    @Test
    void events() throws Exception {
        Distance.setUp(box);
        // The rows go in before any view exists, which is several times quicker.
        String[] workload = Files.readString(Path.of("workloads/events.clickhouse.sql"))
                .replace("{rows:UInt64}", String.valueOf(rows))
                .split(";\n", 0);
        box.ch(String.join(";\n", workload[0], workload[3], workload[1], workload[2], TOTALS));

        for (String table : Splitter.on(',').split(System.getProperty("views", String.join(",", COMPARED.keySet())))) {
            race(table);
        }
    }

    private void race(String table) throws Exception {
        String select = box.ch(
                "SELECT as_select FROM system.tables WHERE database = currentDatabase() AND name = '%s_mv' FORMAT TSVRaw"
                        .formatted(table));
        fillInBatches(table, select, "", 2_000_000);
        String checksum = "SELECT count(), sum(cityHash64(%s)) FROM %s FINAL".formatted(COMPARED.get(table), table);
        String right = box.ch(checksum);

        Race race = new Race(
                        "Rebuild of the view %s over %,d events".formatted(table, rows),
                        () -> damage(table),
                        () -> assertThat(box.ch(checksum)).isEqualTo(right))
                .add("tidemark rebuild", () -> box.succeed("rebuild", table + "_mv"));
        if (!Boolean.getBoolean("alone")) {
            if (table.equals("contributions")) {
                race.add("clone, 10M ids a batch, exchange", () -> byHand(table, select, "", BATCH));
            } else {
                // Without FINAL a total would count every version of a row.
                race.add("clone, one INSERT SELECT, exchange", () -> byHand(table, select, "FINAL", rows));
            }
        }
        race.run();

        box.ch("SYSTEM FLUSH LOGS");
        System.out.println("  Tidemark's largest query took " + box.ch("""
                SELECT formatReadableDecimalSize(max(memory_usage)) FROM system.query_log
                WHERE current_database = currentDatabase() AND startsWith(query_id, 'tidemark-') AND query_id LIKE '%%%s_mv%%'
                """.formatted(table)) + " of server memory");
    }

    /** Also lets the last lap's merges end, so that they do not slow the next. */
    private void damage(String table) {
        views.dropOurs();
        box.ch("ALTER TABLE %1$s DROP PARTITION ID '%2$s'"
                .formatted(table, box.ch("SELECT max(_partition_id) FROM " + table)));
        Awaitility.await("merges have ended")
                .atMost(Duration.ofMinutes(10))
                .until(() -> box.ch("SELECT count() FROM system.merges WHERE database = currentDatabase()")
                        .equals("0"));
    }

    private void byHand(String table, String select, String modifier, long batch) {
        box.ch("CREATE TABLE tmp AS " + table + ";\nCREATE MATERIALIZED VIEW tmp_mv TO tmp AS " + select);
        fillInBatches("tmp", select, modifier, batch);
        box.ch("EXCHANGE TABLES " + table + " AND tmp;\nDROP VIEW tmp_mv;\nDROP TABLE tmp");
    }

    private void fillInBatches(String table, String select, String modifier, long batch) {
        for (long from = 1; from <= rows; from += batch) {
            String events = "(SELECT * FROM events %s WHERE id >= %d AND id < %d) AS events"
                    .formatted(modifier, from, from + batch);
            box.ch("INSERT INTO " + table + " " + select.replace(box.name + ".events", events));
        }
    }
}
