package io.tidemark.copy;

import com.google.common.base.Stopwatch;
import io.tidemark.base.Durations;
import io.tidemark.mongo.BuildProgress;
import io.tidemark.mongo.BuildProgress.Stage;
import io.tidemark.mongo.IndexBuild;
import io.tidemark.mongo.SourceIndex;
import io.tidemark.run.Activity;
import io.tidemark.run.Step;
import java.time.Duration;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * A wait for an index, as status shows it.
 *
 * @param place of the collection among the job's, from 1
 * @param step from 1 to {@code steps}; null until the server shows a builder
 * @param percent of this step; null where it has no counters
 * @param shard the slowest of the {@code shards} that are still building
 * @param error why the server's progress cannot be read
 */
public record IndexWait(
        String index,
        String collection,
        int place,
        int collections,
        @Nullable Integer step,
        int steps,
        @Nullable String stepName,
        @Nullable Integer percent,
        long done,
        long total,
        @Nullable String shard,
        int shards,
        long waitedSeconds,
        @Nullable String error) {
    public static final String PHASE = "indexing";

    private static final Duration POLL = Duration.ofMillis(300);

    /**
     * Builds the index, or joins its build, and reports on it meanwhile. False if the step was stopped first.
     *
     * @param after what status shows once the wait is over, however it ends
     */
    static boolean until(SourceIndex index, int place, int collections, Step step, Activity after) {
        IndexBuild build = new IndexBuild(index);
        Stopwatch waited = Stopwatch.createStarted();
        boolean shown = false;
        try {
            while (!build.await(POLL)) {
                if (step.stopping()) {
                    return false;
                }
                step.report(of(index, place, collections, build.read(), waited.elapsed())
                        .activity());
                step.save();
                shown = true;
            }
            return true;
        } finally {
            if (shown) {
                step.report(after);
                step.save();
            }
        }
    }

    static IndexWait of(SourceIndex index, int place, int collections, IndexBuild.Reading reading, Duration waited) {
        BuildProgress progress =
                reading.progress() == null ? new BuildProgress(Stage.STARTING, 0, 0, null, 0) : reading.progress();
        boolean started = progress.stage() != Stage.STARTING;
        return new IndexWait(
                index.key().toString(),
                index.collection().name(),
                place,
                collections,
                started ? Integer.valueOf(progress.stage().step()) : null,
                Stage.STEPS,
                started ? progress.stage().label() : null,
                progress.total() > 0 ? Integer.valueOf((int) (progress.fraction() * 100)) : null,
                progress.done(),
                progress.total(),
                progress.shard(),
                progress.shards(),
                waited.toSeconds(),
                reading.error());
    }

    Activity activity() {
        String message = "building the %s index on %s, collection %d of %d · %s · waiting %s"
                .formatted(
                        index,
                        collection,
                        place,
                        collections,
                        progress(),
                        waitedSeconds == 0 ? "0s" : Durations.format(Duration.ofSeconds(waitedSeconds)));
        return new Activity(PHASE, message, percent == null ? 0 : percent / 100.0, this);
    }

    /** How far the build is, in words. */
    public String progress() {
        if (error != null) {
            return "progress unknown: " + error;
        }
        StringJoiner line = new StringJoiner(" · ");
        line.add(step == null ? "starting" : "step %d of %d: %s".formatted(step, steps, stepName));
        if (percent != null) {
            line.add("%d%% (%,d / %,d)".formatted(percent, done, total));
        }
        if (shard != null) {
            line.add(
                    shards == 1
                            ? "1 shard still building: " + shard
                            : "slowest of %d shards still building: %s".formatted(shards, shard));
        }
        return line.toString();
    }
}
