package io.tidemark.rebuild;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Statement;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Slicer.Method;
import io.tidemark.rebuild.Slicer.Slice;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Runs the view's query over the snapshot. A step writes its slices into a table of its own, which the next step moves
 * into the history; so what a failed step wrote is dropped whole, and each slice counts once.
 */
final class Fill {
    /**
     * @param restoring the history starts with a {@link Baseline}, so only the rows that arrived since are read
     * @param total the rows to read
     * @param start of the next slice
     * @param rows those that are done
     * @param halvings how often slices have proved too big
     * @param staged the table with the last step's slices, or empty
     */
    record Position(
            Slicer slicer,
            boolean restoring,
            long total,
            List<String> start,
            long rows,
            int halvings,
            String staged,
            boolean finished) {
        static Position first(Slicer slicer, boolean restoring, long total) {
            return new Position(slicer, restoring, total, List.of(), 0, 0, "", false);
        }

        Position after(List<Slice> done, TableName stage) {
            List<String> end = done.getLast().end();
            long more = done.stream().mapToLong(Slice::rows).sum();
            return new Position(slicer, restoring, total, end, rows + more, halvings, stage.table(), end.isEmpty());
        }

        Position halved() {
            return new Position(slicer, restoring, total, start, rows, halvings + 1, "", false);
        }
    }

    private static final Duration STEP = Duration.ofSeconds(5);
    private static final Duration GRACE = Duration.ofMillis(700);
    private static final Duration POLL = Duration.ofMillis(100);
    private static final int MANY_PARTS = 100;

    private final Site site;
    private final Attempt attempt;
    private final Workshop workshop;
    private final ClickHouse clickHouse;

    Fill(Site site, Attempt attempt) {
        this.site = site;
        this.attempt = attempt;
        this.workshop = site.workshop();
        this.clickHouse = site.clickHouse();
    }

    void collect(Position position) {
        if (!position.staged().isEmpty()) {
            workshop.move(new TableName(Workshop.DATABASE, position.staged()), attempt.history(), _ -> true);
        }
    }

    /** Merges the history if its parts, added to the writers' own, could make the new table refuse inserts. */
    void compact() {
        if (site.parts(attempt.history()).mostInOnePartition()
                > Parts.limit(clickHouse, site.blueprint().target().table()) / 2) {
            workshop.run("SYSTEM START MERGES " + attempt.history().sql());
            workshop.run("OPTIMIZE TABLE " + attempt.history().sql() + " FINAL");
        }
    }

    Position advance(Position position) {
        collect(position);
        long partLimit = Parts.limit(clickHouse, site.blueprint().target().table());
        awaitMerges(partLimit / 8);
        int streams = streams(position.slicer());
        long size = position.slicer().rowsPerSlice(site.blueprint(), site.spec(), position.total(), streams);
        long count = Math.min(partLimit / 8, site.spec().maxRate().orElse(Long.MAX_VALUE) / size);
        List<Slice> slices = position.slicer()
                .next(
                        clickHouse,
                        attempt.input(position.restoring()),
                        position.start(),
                        position.total() - position.rows(),
                        size,
                        position.halvings(),
                        Math.clamp(count, 1, 1000));
        TableName stage = workshop.scratch();
        workshop.createStill(stage, site.blueprint().wanted().table());
        workshop.run("ALTER TABLE " + stage.sql()
                + " MODIFY SETTING parts_to_delay_insert = 100000, parts_to_throw_insert = 100000");
        try {
            return position.after(slices.subList(0, write(slices, stage, position, streams)), stage);
        } catch (Fault e) {
            if (e.nature() != Fault.Nature.TOO_BIG) {
                throw e;
            }
            if (position.halvings() == Slicer.MOST_HALVINGS
                    || position.slicer().keys().isEmpty()) {
                throw Fault.lasting("the smallest slice is too big; raise max_memory_mb. " + e.getMessage());
            }
            return position.halved();
        }
    }

    /** The history's parts will join the writers' own, so they must stay few. Until then, merging them only costs time. */
    private void awaitMerges(long mostParts) {
        long parts = site.parts(attempt.history()).mostInOnePartition();
        if (parts > mostParts) {
            workshop.run("SYSTEM START MERGES " + attempt.history().sql());
        }
        if (parts > Math.max(3 * mostParts, MANY_PARTS)) {
            throw new Pause(
                    "waiting for merges: the new table has " + parts + " parts in a partition", Duration.ofSeconds(1));
        }
    }

    /** Returns how many of the slices, at least one, were written before the step's time was up. */
    private int write(List<Slice> slices, TableName stage, Position position, int streams) {
        long deadline = System.nanoTime() + STEP.toNanos();
        AtomicInteger taken = new AtomicInteger();
        Queue<RuntimeException> failures = new ConcurrentLinkedQueue<>();
        try (ExecutorService pool = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < streams; i++) {
                pool.execute(() -> {
                    try {
                        do {
                            int next = taken.getAndIncrement();
                            if (next >= slices.size()) {
                                return;
                            }
                            clickHouse.execute(insert(slices.get(next), stage, position));
                        } while (failures.isEmpty()
                                && System.nanoTime() < deadline
                                && !site.step().stopping());
                    } catch (RuntimeException e) {
                        failures.add(e);
                    }
                });
            }
            pool.shutdown();
            while (!Uninterruptibles.awaitTerminationUninterruptibly(pool, POLL)) {
                if (site.step().stopping() && !Uninterruptibles.awaitTerminationUninterruptibly(pool, GRACE)) {
                    failures.add(Pause.toStop());
                    clickHouse.end("tidemark-" + workshop.prefix() + workshop.fence() + "_");
                }
            }
        }
        if (!failures.isEmpty()) {
            throw failures.element();
        }
        return Math.min(taken.get(), slices.size());
    }

    /** Where the last row of a key wins, and a key's rows may lie in several slices, they are written in order. */
    private int streams(Slicer slicer) {
        Target target = site.blueprint().target();
        boolean versioned = target.isIdempotent() && !target.arguments().isEmpty();
        if (slicer.method() == Method.SOURCE && target.isOrdered() && !versioned) {
            return 1;
        }
        return site.spec().streams(clickHouse);
    }

    private Statement insert(Slice slice, TableName stage, Position position) {
        Slicer slicer = position.slicer();
        Blueprint blueprint = site.blueprint();
        return site.spec()
                .bounded(workshop.insert("INSERT INTO %s (%s) %s"
                        .formatted(
                                stage.sql(),
                                Target.namesOf(blueprint.written()),
                                blueprint.select(
                                        attempt.input(position.restoring()),
                                        slicer.reading(),
                                        slice.before(),
                                        slice.after() + " AND " + slicer.wanted()))))
                .with("max_threads", slicer.method() == Method.GROUPS ? 2 : 1)
                .with("max_insert_threads", 1)
                // A whole group is one row already, so merging it on arrival would only cost time.
                .with("optimize_on_insert", slicer.method() == Method.OUTPUT ? 0 : 1)
                .with("empty_result_for_aggregation_by_empty_set", 1);
    }
}
