package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Statement;
import io.tidemark.run.RemovalLimit;
import java.time.Duration;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The keys of a rebuild job.
 *
 * @param select a new query for the view
 * @param table a new CREATE TABLE statement for its target
 */
public record RebuildSpec(
        String view,
        Optional<String> select,
        Optional<String> table,
        Optional<Duration> keepOld,
        Optional<RemovalLimit> maxRemoved,
        Optional<Integer> parallelism,
        Optional<Long> sliceRows,
        Optional<Long> maxRate,
        Optional<Long> maxMemoryMb) {
    private static final int MOST_STREAMS = 4;
    private static final long MEMORY_MB = 1_000;

    public RebuildSpec {
        if (Stream.of(parallelism, sliceRows, maxRate, maxMemoryMb)
                .flatMap(Optional::stream)
                .anyMatch(number -> number.longValue() < 1)) {
            throw new Refusal("parallelism, slice_rows, max_rate and max_memory_mb must be at least 1");
        }
    }

    Design.Change change() {
        return new Design.Change(select, table);
    }

    Duration keepOldFor() {
        return keepOld.orElse(Duration.ofDays(1));
    }

    int streams(ClickHouse clickHouse) {
        return parallelism.orElseGet(
                () -> Math.clamp(clickHouse.number("SELECT getSetting('max_threads')"), 1, MOST_STREAMS));
    }

    /** Holds a statement to the memory limit, and has it spill to disk well before. */
    Statement bounded(Statement statement) {
        long bytes = maxMemoryMb.orElse(MEMORY_MB) * 1_000_000;
        return statement
                .with("max_memory_usage", bytes)
                .with("max_bytes_before_external_group_by", bytes / 4)
                // Only a two-level hash table can spill, but it is slower, so it waits until it may be needed.
                .with("group_by_two_level_threshold", 0)
                .with("group_by_two_level_threshold_bytes", bytes / 8)
                .with("max_bytes_before_external_sort", bytes / 4)
                .with("min_insert_block_size_bytes", bytes / 16);
    }
}
