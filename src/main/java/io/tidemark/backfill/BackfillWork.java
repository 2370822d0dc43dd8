package io.tidemark.backfill;

import com.google.common.primitives.Longs;
import io.tidemark.base.Fault;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import io.tidemark.transfer.Completion;
import io.tidemark.transfer.Flag;
import io.tidemark.transfer.KeyRanges;
import io.tidemark.transfer.KeyRanges.Range;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.Queued;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A run of a backfill. One unit cuts the key into ranges, each of which is a unit that can be copied while the next
 * are still being cut. The last unit rebuilds views and lowers the flag.
 */
final class BackfillWork implements Work {
    private static final String CUT = "cut";

    /** Enough ranges to share a small table, yet few: where keys are random, each range visits most of its pages. */
    private static final long FEWEST_RANGES = 4;

    private static final long MOST_RANGES = 4_000;
    private static final long SMALLEST_RANGE = 10_000;
    private static final long USUAL_RANGE = 500_000;
    private static final Duration CUT_TIME = Duration.ofMillis(100);
    private static final Duration CUT_TIMEOUT = Duration.ofMinutes(2);

    /**
     * @param rest what is not cut yet
     * @param ranges cut so far
     * @param rows in each; 0 before the run's first step
     */
    record Cutting(Range rest, long ranges, long rows, boolean hadRows) {}

    private final Backfill backfill;
    private final KeyRanges ranges;
    private final Chunks chunks;
    private final Optional<Queueing> queueing;

    BackfillWork(Backfill backfill) {
        this.backfill = backfill;
        ranges = new KeyRanges(backfill.mapping());
        chunks = new Chunks(backfill);
        queueing = backfill.via().map(via -> new Queueing(backfill, via));
    }

    @Override
    public List<Unit> units() {
        backfill.checkStart();
        return List.of(Unit.named(CUT).from(new Cutting(Range.ALL, 0, 0, false)));
    }

    @Override
    public Outcome step(Step step) {
        return switch (step.unit()) {
            case CUT -> cut(step, step.cursor(Cutting.class).orElseThrow());
            case Completion.UNIT ->
                queueing.map(it -> it.finish(step))
                        .orElseGet(() ->
                                Completion.step(step, backfill.job(), backfill::views, chunks.describe("copied")));
            default -> queueing.map(it -> it.queueNext(step)).orElseGet(() -> chunks.copyNext(step));
        };
    }

    private Outcome begin(Step step) {
        NewTable.create(backfill.clickHouse(), backfill.target().table());
        Flag.raise(step, backfill.clickHouse(), backfill.target().name());
        queueing.ifPresentOrElse(it -> it.announce(step, false), () -> Queued.forget(step, backfill.job()));
        // A sync that has not seen the flag may write until it is saved.
        step.save();
        boolean hadRows = backfill.checkTarget();
        queueing.ifPresent(it -> it.announce(step, hadRows));
        step.add(Completion.unit(hadRows && backfill.spec().rebuildViews().orElse(false))
                .inStage(1));
        String scope = backfill.spec().scope(step.runStarted()).condition();
        Backfill.Estimate all = backfill.estimate("true");
        step.expect((scope.equals("true") ? all : backfill.estimate(scope)).rows());
        step.report(chunks.activity());
        step.advance(new Cutting(Range.ALL, 0, rowsPerRange(all), hadRows));
        return Outcome.MORE;
    }

    /** One full chunk where it can be: its end is then known, and the fewer the blocks, the less ClickHouse merges. */
    private long rowsPerRange(Backfill.Estimate all) {
        // At a low max_rate, a range is at most a second's rows.
        long usual = Longs.min(
                all.rows() / FEWEST_RANGES,
                chunks.rowsThatFit(all.bytesPerRow()),
                backfill.spec().maxRate().orElse(USUAL_RANGE));
        return Math.max(Math.clamp(usual, SMALLEST_RANGE, USUAL_RANGE), all.rows() / MOST_RANGES);
    }

    private Outcome cut(Step step, Cutting start) {
        if (start.rows() == 0) {
            return begin(step);
        }
        Optional<Outcome> hold =
                start.ranges() == 0 ? Optional.empty() : backfill.throttle().holdForHealth(step);
        if (hold.isPresent()) {
            return hold.get();
        }
        long deadline = System.nanoTime() + CUT_TIME.toNanos();
        Optional<Cutting> cursor = Optional.of(start);
        do {
            cursor = cutOne(step, cursor.get());
            cursor.ifPresent(step::advance);
        } while (cursor.isPresent() && System.nanoTime() - deadline < 0);
        return cursor.isPresent() ? Outcome.MORE : Outcome.DONE;
    }

    /** Empty after the last range, which ends at the key that is highest now, so that a run does not chase writers. */
    private Optional<Cutting> cutOne(Step step, Cutting cursor) {
        Range rest = cursor.rest();
        // Should the estimate have been far too low, the ranges grow.
        long rows = cursor.rows() << Math.min(20, cursor.ranges() / MOST_RANGES);
        try {
            return backfill.postgres().transaction(CUT_TIMEOUT, session -> {
                Optional<List<String>> end = ranges.keyAt(session, rest, rows);
                end.or(() -> ranges.lastKey(session, rest))
                        .ifPresent(key -> step.add(Unit.named("range " + (cursor.ranges() + 1))
                                .from(new Chunks.Cursor(rest.upTo(key), rows, cursor.hadRows()))));
                return end.map(
                        key -> new Cutting(rest.beyond(key), cursor.ranges() + 1, cursor.rows(), cursor.hadRows()));
            });
        } catch (Fault fault) {
            if (fault.nature() != Fault.Nature.TOO_BIG || cursor.rows() <= SMALLEST_RANGE) {
                throw fault;
            }
            return Optional.of(new Cutting(rest, cursor.ranges(), cursor.rows() / 2, cursor.hadRows()));
        }
    }

    @Override
    public int parallelism() {
        return backfill.spec().pace().parallelism();
    }

    @Override
    public int unitsInReserve() {
        return parallelism() / 2;
    }

    @Override
    public long maxRejects() {
        return backfill.spec().pace().maxRejects();
    }

    @Override
    public Set<String> writes() {
        return Set.of(backfill.target().name().toString());
    }
}
