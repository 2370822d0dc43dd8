package io.tidemark.run.engine;

import io.tidemark.run.State;
import io.tidemark.run.Verdict;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A job as {@code status --json}, the API and the metrics show it.
 *
 * @param rows counted by the latest run
 * @param rejects open ones
 * @param message one line: the failure, the reason for a hold, or what the job last reported
 * @param busy a run or an errand is under way
 * @param fraction of the run or its phase that is done, where known
 * @param rate rows a second, over the last half minute
 * @param owners units being worked on
 * @param detail what only this kind reports
 * @param totalRows counted by all runs; like {@code holds} and {@code lockLosses}, it only rises
 */
public record Status(
        String job,
        String kind,
        State state,
        String phase,
        long rows,
        long rejects,
        String message,
        boolean enabled,
        boolean busy,
        @Nullable String hold,
        long expectedRows,
        @Nullable Double fraction,
        double rate,
        @Nullable Long secondsLeft,
        int owners,
        long run,
        @Nullable Instant started,
        @Nullable Instant finished,
        @Nullable Instant lastSuccess,
        @Nullable String schedule,
        @Nullable Instant nextRun,
        @Nullable Verdict verdict,
        @Nullable Instant verified,
        long totalRows,
        long holds,
        long lockLosses,
        @Nullable Object detail,
        Map<String, Number> gauges) {}
