package io.tidemark.totals;

import com.google.common.base.Throwables;
import io.tidemark.base.Fault;
import io.tidemark.run.Step;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One pass over spans of days, a slice per statement, on a few connections at once. A slice that fails on its data or
 * runs out of time is halved until the day to blame stands alone.
 */
final class Sweep {
    @FunctionalInterface
    interface Action {
        List<Day> on(Span slice, Duration timeout);
    }

    /** The days are in order, and only those that have rows or totals. */
    record Result(List<Day> days, List<Span> done, List<Span> left) {}

    private static final Duration SLICE_TIMEOUT = Duration.ofMinutes(1);

    /** SQLSTATE classes: cardinality, data, constraint, size of a row, and an exception raised by a function. */
    private static final Set<String> FAULTS_OF_DATA = Set.of("21", "22", "23", "54", "P0");

    private final Rollup rollup;
    private final Slicer slicer;
    private final Action action;
    private final Deque<Span> left = new ConcurrentLinkedDeque<>();
    private final Collection<Span> done = new ConcurrentLinkedQueue<>();
    private final Collection<Day> days = new ConcurrentLinkedQueue<>();
    private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

    Sweep(Rollup rollup, Slicer slicer, Action action) {
        this.rollup = rollup;
        this.slicer = slicer;
        this.action = action;
    }

    /** Takes at least one slice, and then more until none is left or {@code stop} is true. */
    Result over(List<Span> spans, BooleanSupplier stop) {
        left.addAll(spans);
        int helpers = slicer.mayBeLarge(spans) ? rollup.spec().lanes() - 1 : 0;
        // A lane ends when it finds no slice, so the others start only once the first span is cut up.
        Optional<Span> first = nextSlice();
        try (ExecutorService lanes = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < Math.min(helpers, left.size()); i++) {
                lanes.execute(() -> lane(() -> {}, stop));
            }
            lane(() -> first.ifPresent(this::take), stop);
        }
        Optional.ofNullable(failure.get()).ifPresent(Throwables::throwIfUnchecked);
        return new Result(
                days.stream().sorted(Comparator.comparing(Day::key)).toList(), Span.merge(done), new ArrayList<>(left));
    }

    /** Takes every slice, for an errand, whose result would mislead if it were partial. */
    List<Day> complete(List<Span> spans, Step step) {
        Result result = over(spans, step::stopping);
        if (!result.left().isEmpty()) {
            throw Fault.lasting("stopped before every day was compared");
        }
        return result.days();
    }

    private void lane(Runnable start, BooleanSupplier stop) {
        try {
            start.run();
            while (!left.isEmpty() && failure.get() == null && !stop.getAsBoolean()) {
                nextSlice().ifPresent(this::take);
            }
        } catch (RuntimeException | Error e) {
            failure.compareAndSet(null, e);
        }
    }

    private Optional<Span> nextSlice() {
        for (Span span = left.poll(); span != null; span = left.poll()) {
            List<Span> pieces = slicer.slice(span);
            if (pieces.size() == 1) {
                return Optional.of(span);
            }
            pieces.reversed().forEach(left::push);
        }
        return Optional.empty();
    }

    private void take(Span slice) {
        take(slice, SLICE_TIMEOUT);
    }

    private void take(Span slice, Duration timeout) {
        try {
            days.addAll(action.on(slice, timeout));
            done.add(slice);
        } catch (Fault fault) {
            boolean slow = fault.nature() == Fault.Nature.TOO_BIG && timeout.equals(SLICE_TIMEOUT);
            if (!slow && !isOfData(fault)) {
                throw fault;
            }
            Rollup.Extent extent = rollup.database()
                    .statement(session -> rollup.extent(session, slice))
                    .orElseThrow(() -> fault);
            if (extent.first().isBefore(extent.last())) {
                rollup.days()
                        .cut(slice, extent.first(), extent.last(), 2)
                        .reversed()
                        .forEach(left::push);
            } else if (slow) {
                take(slice, Database.PATIENT);
            } else {
                days.add(Day.failed(extent.first(), culprit(slice), String.valueOf(fault.getMessage())));
                done.add(slice);
            }
        }
    }

    /** PostgreSQL does not say which column overflowed, so each is computed alone. */
    private List<String> culprit(Span slice) {
        if (fails(slice, "1")) {
            return List.of();
        }
        return rollup.target().values().stream()
                .filter(field -> fails(slice, field.cast(field.term().sql())))
                .limit(1)
                .map(Field::name)
                .toList();
    }

    private boolean fails(Span slice, String value) {
        String keys = String.join(
                ", ",
                rollup.target().keys().stream().map(key -> key.term().sql()).toList());
        String sql = "SELECT count(value) FROM (SELECT %s AS value %s GROUP BY %s) totals"
                .formatted(value, rollup.source().rows(slice), keys);
        try {
            rollup.database().statement(session -> session.execute(sql));
            return false;
        } catch (Fault fault) {
            if (isOfData(fault)) {
                return true;
            }
            throw fault;
        }
    }

    private static boolean isOfData(Fault fault) {
        return FAULTS_OF_DATA.stream().anyMatch(fault.code()::startsWith);
    }
}
