package io.tidemark.sync;

import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.run.Activity;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** {@code deletes: reconcile}: looks for each of the target's keys in the source, and removes the rows that are gone. */
final class Reconciliation {
    private static final String NOTE = "next_reconciliation";
    private static final int MOST_HELD = 50_000;
    private static final Duration FRESH_EVERY = Duration.ofSeconds(1);
    private static final Duration SHORTEST_REST = Duration.ofSeconds(5);

    private final Step step;
    private final Mirror mirror;
    private final Sync sync;
    private final Supplier<Optional<Outcome>> deliverFresh;
    private final List<List<String>> held = new ArrayList<>();
    private Optional<Outcome> instead = Optional.empty();
    private Instant nextFresh = Instant.now().plus(FRESH_EVERY);
    private long rows;
    private long gone;

    /** {@code deliverFresh} is called now and then, so that changes do not wait for the end. */
    Reconciliation(Step step, Mirror mirror, Supplier<Optional<Outcome>> deliverFresh) {
        this.step = step;
        this.mirror = mirror;
        this.deliverFresh = deliverFresh;
        sync = mirror.sync();
    }

    static boolean isDue(Step step, Sync sync) {
        return !step.serving() || step.options().has("force") || duty(sync).hasCome();
    }

    private static Duty duty(Sync sync) {
        return sync.notes().find(sync.job(), NOTE, Duty.class).orElse(Duty.NOW);
    }

    /** Empty once it is complete; otherwise what the step should return. */
    Optional<Outcome> run() {
        Instant began = Instant.now();
        instead = sync.throttle().holdForHealth(step);
        step.report(Activity.of("reconciling", "looking for rows that the source has deleted"));
        // All are counted before any is removed, so that a removal that is too large removes nothing.
        scan(keys -> {
            gone += keys.size();
            held.addAll(gone <= MOST_HELD ? keys : List.of());
        });
        if (instead.isEmpty()) {
            sync.spec().removalLimit().check(sync.target().name().toString(), gone, rows, step.options());
        }
        if (gone > MOST_HELD) {
            held.clear();
            scan(keys -> {
                held.addAll(keys);
                if (held.size() >= MOST_HELD) {
                    removeHeld();
                }
            });
        }
        removeHeld();
        if (instead.isEmpty()) {
            step.remember(NOTE, duty(sync).after(began).notWithin(SHORTEST_REST));
        }
        return instead;
    }

    /** The mirror reads each key again, so a row that has come back stays. */
    private void removeHeld() {
        if (instead.isEmpty() && !held.isEmpty()) {
            instead = mirror.copy(step, held, 0);
        }
        held.clear();
    }

    private void scan(Consumer<List<List<String>>> goneKeys) {
        try {
            stopIfAsked();
            sync.target().scan(block -> {
                stopIfAsked();
                rows += block.rows();
                if (!block.isEmpty()) {
                    goneKeys.accept(goneAmong(block));
                }
                if (Instant.now().isAfter(nextFresh)) {
                    var _ = deliverFresh.get();
                    nextFresh = Instant.now().plus(FRESH_EVERY);
                }
            });
        } catch (Fault fault) {
            if (instead.isEmpty()) {
                throw fault;
            }
        }
    }

    /** Only an exception ends a scan. */
    private void stopIfAsked() {
        instead = instead.or(() -> Optional.of(Outcome.MORE).filter(_ -> step.stopping()));
        if (instead.isPresent()) {
            throw Fault.passing("the reconciliation was stopped");
        }
    }

    private List<List<String>> goneAmong(Block block) {
        SourceKeys source = new SourceKeys(sync.mapping());
        Set<Long> present =
                Difference.keysOf(sync.postgres().transaction(sync.spec().pace().timeout(), session -> {
                    Walk.byIndex(session);
                    return source.where(
                            session,
                            source.condition(source.texts(block)).sql() + " AND "
                                    + sync.spec().scope().condition());
                }));
        Block orphans = block.filter(row -> !present.contains(block.keyHash(row)));
        return orphans.isEmpty() ? List.of() : source.texts(Orphans.leaving(step, sync, orphans, true));
    }
}
