package io.tidemark.sync;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Suppliers;
import io.tidemark.clickhouse.Block;
import io.tidemark.run.Options;
import io.tidemark.run.Step;
import io.tidemark.transfer.SummingViews;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;

/** The summing views of a sync's target, which go on counting a row's old version when the sync sends a new one. */
final class StaleViews {
    private static final Duration INTERVAL = Duration.ofHours(1);
    private static final String STALE = "views_stale";
    private static final String REBUILT = "views_rebuilt";
    /** One note for each lane, since the lanes of a round write at once. */
    private static final String PARTITIONS = "stale_partitions:";

    record Partitions(Set<String> ids) {}

    private final Sync sync;
    private final Supplier<SummingViews> views;

    StaleViews(Sync sync) {
        this.sync = sync;
        views = Suppliers.memoize(sync::views);
    }

    /** Refuses to inflate views, unless this job or a backfill that it delivers says what to do. */
    void guard() {
        views.get().guard(sync.spec().rebuildViews().or(new Backfills(sync)::rebuildViews));
    }

    /** Call it before the target's rows with these keys are replaced or removed. */
    void beforeResending(Step step, Block keys, int lane) {
        if (!keys.isEmpty()) {
            guard();
            mayBeResent(step, keys, lane);
        }
    }

    /** Stages a note of the partitions that hold these keys. */
    void mayBeResent(Step step, Block keys, int lane) {
        if (isWanted() && !keys.isEmpty() && !views.get().views().isEmpty()) {
            Set<String> ids = noted(lane);
            String sql = "SELECT DISTINCT _partition_id FROM "
                    + sync.target().name().sql() + " WHERE " + sync.target().hasKeyOf(keys);
            sync.clickHouse()
                    .list(sync.target().statement(sql), JsonNode.class)
                    .forEach(row -> ids.add(row.path("_partition_id").asText()));
            step.remember(PARTITIONS + lane, new Partitions(ids));
            step.remember(STALE, true);
            step.save();
        }
    }

    /** Launches the rebuilds of what was noted, at most hourly, and not while a backfill may add to it. */
    void rebuildIfDue(Step step) {
        if (!isWanted()
                || sync.notes().find(sync.job(), STALE, Boolean.class).isEmpty()
                || sync.notes()
                        .find(sync.job(), REBUILT, Instant.class)
                        .filter(last -> last.plus(INTERVAL).isAfter(Instant.now()))
                        .isPresent()
                || sync.notes().hasLaunches(sync.job())
                || !new Backfills(sync).copying().isEmpty()) {
            return;
        }
        Set<String> ids = new TreeSet<>();
        for (int lane = 0; lane <= Mirror.RETRY_LANE; lane++) {
            ids.addAll(noted(lane));
            step.forget(sync.job(), PARTITIONS + lane);
        }
        step.forget(sync.job(), STALE);
        if (!ids.isEmpty()) {
            step.remember(REBUILT, Instant.now());
            step.launch(views.get().rebuilds(Options.NONE.with("source_partitions", String.join(",", ids))));
        }
    }

    private boolean isWanted() {
        return sync.spec().rebuildViews().orElse(false);
    }

    private Set<String> noted(int lane) {
        return new TreeSet<>(sync.notes()
                .find(sync.job(), PARTITIONS + lane, Partitions.class)
                .map(Partitions::ids)
                .orElse(Set.of()));
    }
}
