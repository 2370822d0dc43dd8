package io.tidemark.sync;

import com.google.common.base.Suppliers;
import io.tidemark.base.Fault;
import io.tidemark.postgres.PgTable;
import io.tidemark.run.Activity;
import io.tidemark.run.Notes;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Unit;
import io.tidemark.run.Work;
import io.tidemark.transfer.KeyRanges.Range;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.Queued;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * A run of a sync: one pass through its feed. A pass that is short is delivered by the first unit alone. A long one
 * goes in rounds: a unit delivers what is fresh and cuts off the next stretch of the feed, and then that stretch's
 * slices are delivered side by side, by any process. No key is in two units at once.
 */
final class SyncWork implements Work {
    private static final String ROUND = "round ";
    private static final String CAUGHT_UP = "caught_up";
    private static final int SHORT_PASS = 10_000;

    /**
     * @param pass empty before it begins
     * @param rest empty once it is all delivered
     * @param queued the backfills whose events were all in the outbox when the pass began
     */
    record Round(int number, Optional<Pass> pass, Optional<Range> rest, Map<String, Queued> queued) {
        static Round before(int number) {
            return new Round(number, Optional.empty(), Optional.empty(), Map.of());
        }
    }

    /** Those of a range's changes whose keys hash to the shard. {@code lane} tells the slices of a round apart. */
    record Slice(Pass pass, Range rest, int shard, int shards, int lane) {}

    private final Sync sync;
    private final Feed feed;
    private final Runnable schemaInDoubt;
    private final Backfills backfills;
    private final Supplier<Mirror> mirror;
    private final int shortPass;
    /** Whoever joins a pass in its middle owes another, for what was committed before it joined. */
    private volatile boolean hasBegunPass;

    private volatile boolean sent;

    /** @param current gives the job as the catalogs have it in this run, which {@code sync} may predate */
    SyncWork(Sync sync, Feed feed, Supplier<Sync> current, Runnable schemaInDoubt) {
        this.sync = sync;
        this.feed = feed;
        this.schemaInDoubt = schemaInDoubt;
        backfills = new Backfills(sync);
        mirror = Suppliers.memoize(() -> {
            Sync now = current.get();
            if (NewTable.isProposed(now.target().table())) {
                throw Fault.lasting(now.target().name() + " is gone; the next run creates it");
            }
            return new Mirror(now);
        });
        shortPass = (int) Math.min(SHORT_PASS, sync.throttle().largestChunk(1));
    }

    /** A time by which everything committed has been delivered. */
    static Optional<Instant> caughtUp(Notes notes, String job) {
        return notes.find(job, CAUGHT_UP, Instant.class);
    }

    /** Until a first pass is complete. From then on, views are guarded whenever a row would be sent again. */
    static void checkStart(Sync sync) {
        if (caughtUp(sync.notes(), sync.job()).isPresent()) {
            return;
        }
        sync.postgres().snapshot(Sync.CHECK_TIMEOUT, session -> {
            sync.mapping().refuseLostRows(session, sync.spec().scope().condition());
            return true;
        });
        if (sync.target().hasRows()) {
            new StaleViews(sync).guard();
        }
    }

    @Override
    public List<Unit> units() {
        checkStart(sync);
        return List.of(Unit.named(ROUND + 1).from(Round.before(1)));
    }

    @Override
    public Outcome step(Step step) {
        try {
            return step.unit().startsWith(ROUND)
                    ? feed.lookAgain(step, look(step, 0))
                            .orElseGet(() -> lead(step, step.cursor(Round.class).orElseThrow()))
                    : deliver(step, step.cursor(Slice.class).orElseThrow());
        } catch (RuntimeException e) {
            schemaInDoubt.run();
            throw e;
        }
    }

    private Outcome lead(Step step, Round round) {
        if (round.pass().isEmpty()) {
            return begin(step, round.number());
        }
        Pass pass = round.pass().get();
        return round.rest().isEmpty()
                ? end(step, round, pass)
                : deliver(step, feed.fresh(pass, shortPass), 0)
                        .orElseGet(() -> cut(step, round, pass, round.rest().get()));
    }

    private Outcome begin(Step step, int number) {
        if (NewTable.isProposed(sync.target().table())) {
            feed.restart(step);
            step.save();
            NewTable.create(sync.clickHouse(), sync.target().table());
        }
        hasBegunPass = true;
        Map<String, Queued> queued = backfills.queued();
        Pass pass = feed.begin(step);
        Walk walk = feed.walk(pass);
        Changes changes = walk.any("true", shortPass + 1L);
        if (changes.rows() <= shortPass) {
            return deliver(step, changes, 0)
                    .orElseGet(() -> end(step, new Round(number, Optional.of(pass), Optional.empty(), queued), pass));
        }
        step.advance(new Round(number, Optional.of(pass), walk.lastPosition().map(Range.ALL::upTo), queued));
        return Outcome.MORE;
    }

    private Outcome cut(Step step, Round round, Pass pass, Range all) {
        Optional<Outcome> hold = sync.throttle().hold(step);
        if (hold.isPresent()) {
            return hold.get();
        }
        Walk walk = feed.walk(pass);
        int slices = sync.spec().slicesPerRound();
        // Ranges of keys are cheaper to read and to look up. In any other order, a stretch is shared out by hash.
        int shards = walk.isByKey() ? 1 : slices;
        long rows = mirror.get().chunkRows() * shards;
        Optional<Range> rest = Optional.of(all);
        for (int lane = 1; lane <= slices && rest.isPresent(); ) {
            Optional<List<String>> end =
                    walk.positionAt(rest.get(), rows).filter(position -> !position.equals(all.through()));
            Range stretch = end.map(rest.get()::upTo).orElse(rest.get());
            for (int shard = 0; shard < shards; shard++, lane++) {
                step.add(Unit.named("slice " + round.number() + "." + lane)
                        .inStage(2 * round.number() - 1)
                        .from(new Slice(pass, stretch, shard, shards, lane)));
            }
            rest = end.map(all::beyond);
        }
        step.add(Unit.named(ROUND + (round.number() + 1))
                .inStage(2 * round.number())
                .from(new Round(round.number() + 1, round.pass(), rest, round.queued())));
        report(step, "syncing");
        return Outcome.DONE;
    }

    private Outcome deliver(Step step, Slice slice) {
        // Somewhat more than a chunk, so that a slice seldom leaves a sliver.
        long most = mirror.get().chunkRows() * 5 / 4 + 1;
        Changes changes = feed.walk(slice.pass()).first(slice.rest(), slice.shard(), slice.shards(), most);
        return send(step, changes, slice.lane()).orElseGet(() -> {
            boolean taken = feed.acknowledge(step, changes, look(step, slice.lane()));
            if (changes.rows() < most) {
                return Outcome.DONE;
            }
            // Changes that were taken out of the feed need no cursor, which would pass over others at their position.
            if (!taken) {
                step.advance(new Slice(
                        slice.pass(),
                        slice.rest().beyond(changes.last()),
                        slice.shard(),
                        slice.shards(),
                        slice.lane()));
            }
            return Outcome.MORE;
        });
    }

    /** Empty once the changes are delivered; otherwise what the step should return. */
    private Optional<Outcome> deliver(Step step, Changes changes, int lane) {
        Optional<Outcome> instead = send(step, changes, lane);
        if (instead.isEmpty()) {
            feed.acknowledge(step, changes, look(step, lane));
        }
        return instead;
    }

    private SecondLook.Look look(Step step, int lane) {
        return keys -> mirror.get().copyAgain(step, keys, lane);
    }

    private Optional<Outcome> send(Step step, Changes changes, int lane) {
        if (changes.isEmpty()) {
            return Optional.empty();
        }
        sent = true;
        return sync.throttle().hold(step).or(() -> mirror.get().copy(step, changes.keys(), lane));
    }

    private Outcome end(Step step, Round round, Pass pass) {
        if (sync.mapping().key().stream().anyMatch(PgTable.Column::nullable)
                && feed.walk(pass).hasKeyless()) {
            sync.source(step).setAsideKeyless();
        }
        feed.complete(step, pass);
        step.remember(CAUGHT_UP, pass.began());
        if (!hasBegunPass) {
            step.advance(Round.before(round.number()));
            return Outcome.MORE;
        }
        if (sync.spec().reconciles() && Reconciliation.isDue(step, sync)) {
            step.save();
            Optional<Outcome> instead =
                    new Reconciliation(step, mirror.get(), () -> deliver(step, feed.fresh(pass, shortPass), 0)).run();
            if (instead.isPresent()) {
                return instead.get();
            }
        }
        report(step, sent ? "synced" : "idle");
        Optional<Outcome> await = backfills.lower(step, round.queued());
        if (await.isPresent()) {
            step.advance(Round.before(round.number()));
            return await.get();
        }
        new StaleViews(sync).rebuildIfDue(step);
        return Outcome.DONE;
    }

    private void report(Step step, String phase) {
        String what = "%s %s to %s"
                .formatted(phase, sync.mapping().source().sql(), sync.target().name());
        step.report(Activity.of(
                phase,
                phase.equals("idle")
                        ? "nothing was waiting"
                        : what + sync.throttle().caveats()));
    }

    @Override
    public int parallelism() {
        return sync.spec().pace().parallelism();
    }

    @Override
    public long maxRejects() {
        return sync.spec().pace().maxRejects();
    }

    @Override
    public Set<String> writes() {
        return Set.of(sync.target().name().toString());
    }
}
