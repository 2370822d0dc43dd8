package io.tidemark.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.rebuild.Views;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The contributions view of workloads/events, beside the usual procedure: clone, fill by ranges of ids, exchange. */
class RebuildBench {
    private static final long BATCH = 10_000_000;
    private static final String CHECKSUM = "SELECT count(), sum(cityHash64(*)) FROM contributions FINAL";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Views views = new Views(box);

    @Test
    void events() throws Exception {
        long rows = Race.size("rows", 20_000_000);
        box.ch(Files.readString(Path.of("workloads/events.clickhouse.sql"))
                .replace("{rows:UInt64}", String.valueOf(rows)));
        String right = box.ch(CHECKSUM);
        box.succeed(
                "plan",
                "--jobs",
                box.write("plan.yaml", "jobs: {it: {kind: rebuild, view: contributions_mv}}")
                        .toString());

        new Race(
                        "Rebuild of a view over %,d events".formatted(rows),
                        this::damage,
                        () -> assertThat(box.ch(CHECKSUM)).isEqualTo(right))
                .add("tidemark rebuild", () -> box.succeed("rebuild", "contributions_mv"))
                .add("clone, 10M ids a batch, exchange", () -> byHand(rows))
                .run();

        box.ch("SYSTEM FLUSH LOGS");
        System.out.println("  Tidemark's largest query took " + box.ch("""
                SELECT formatReadableDecimalSize(max(memory_usage)) FROM system.query_log
                WHERE current_database = currentDatabase() AND startsWith(query_id, 'tidemark-')
                """) + " of server memory");
    }

    /** Also lets the last lap's merges end, so that they do not slow the next. */
    private void damage() {
        views.dropOurs();
        box.ch("ALTER TABLE contributions DROP PARTITION "
                + box.ch("SELECT toYear(max(created_at)) FROM contributions"));
        Program.eventually(
                "merges have ended",
                () -> box.ch("SELECT count() FROM system.merges WHERE database = currentDatabase()")
                        .equals("0"));
    }

    private void byHand(long rows) {
        String select = box.ch("""
                SELECT as_select FROM system.tables WHERE database = currentDatabase() AND name = 'contributions_mv' FORMAT TSVRaw
                """);
        box.ch("CREATE TABLE tmp AS contributions;\nCREATE MATERIALIZED VIEW tmp_mv TO tmp AS " + select);
        for (long from = 1; from <= rows; from += BATCH) {
            box.ch("INSERT INTO tmp "
                    + select.replace(
                            box.name + ".events",
                            "(SELECT * FROM events WHERE id >= %d AND id < %d) AS events"
                                    .formatted(from, from + BATCH)));
        }
        box.ch("EXCHANGE TABLES contributions AND tmp;\nDROP VIEW tmp_mv;\nDROP TABLE tmp");
    }
}
