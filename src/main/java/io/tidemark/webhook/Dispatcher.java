package io.tidemark.webhook;

import io.tidemark.base.Fault;
import io.tidemark.run.Activity;
import io.tidemark.run.LeaseLost;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * One ownership of a job's queue. All its state belongs to the thread that takes the steps; calls and look-ups
 * stay under way between steps, and reach that thread through the gate and a mailbox.
 */
final class Dispatcher {
    /** The unit's cursor: how many of the calls that Redis has counted the ledger has counted too. */
    record Counted(long calls) {}

    /** The endpoints that are owed most. */
    record Detail(List<Lane.View> endpoints) {}

    private static final Logger LOG = Logger.getLogger(Dispatcher.class);
    private static final long STEP = 500;
    private static final long TICK = 4;
    private static final long IDLE_TICK = 25;
    private static final long COMMIT_INTERVAL = 100;
    private static final long LAST_REPLIES = 700;
    private static final int ENDPOINTS_SHOWN = 50;

    private final BlockingQueue<Runnable> mailbox = new LinkedBlockingQueue<>();
    private final Step step;
    private final List<String> listed;
    private final QueueStore store;
    private final Backlog backlog;
    private final Router router;
    private final Limits limits;
    private final Gate gate;
    private final Sender sender;
    private final Feeder feeder;
    private long committedAt;
    private @Nullable Activity reported;

    Dispatcher(
            Step step,
            WebhookSpec spec,
            QueueStore store,
            Endpoints endpoints,
            Supplier<Bodies> bodies,
            Caller caller,
            Executor blocking) {
        this.step = step;
        this.store = store;
        listed = endpoints.listed();
        backlog = new Backlog(store);
        router = new Router(spec, endpoints, store, backlog);
        limits = new Limits(spec, listed, store, backlog);
        gate = new Gate(caller, new Share(spec.maxCalls(), listed.size()), step::stopping, () -> mailbox.add(() -> {}));
        sender = new Sender(spec, listed.size(), backlog, store, gate);
        var lookups = new Feeder.Lookups(endpoints, bodies, blocking, mailbox::add);
        feeder = new Feeder(lookups, store, backlog, router, limits, sender);
    }

    Outcome step() {
        long end = store.now() + STEP;
        long nextTick = 0;
        for (long now = store.now(); now < end && !step.stopping(); now = store.now()) {
            boolean answered = sender.collect();
            // A tick looks at every lane.
            long shortest = Math.max(TICK, backlog.lanes().size() / 500);
            if (now >= nextTick) {
                boolean busy = tick(now);
                if (!busy && sender.isIdle() && !step.serving()) {
                    record();
                    return Outcome.DONE;
                }
                nextTick = now + shortest + (busy || answered ? 0 : IDLE_TICK);
            }
            if (readMail(nextTick - store.now())) {
                nextTick = Math.min(nextTick, now + shortest);
            }
        }
        sender.collect();
        record();
        return Outcome.MORE;
    }

    /** Returns whether there was anything to do, beyond waiting for replies. */
    private boolean tick(long now) {
        boolean routed = (!listed.isEmpty() || sender.canTakeMore()) && router.takeArrivals(step.serving(), now);
        if (backlog.mustCommit() || now - committedAt >= COMMIT_INTERVAL) {
            commit();
        }
        boolean expired = limits.expire(now);
        boolean shed = limits.shed();
        boolean feeding = feeder.feed(store.now());
        // Last, because what it adds cannot be loaded before a commit.
        boolean rerouted = router.reroute(now);
        return routed || expired || shed || feeding || rerouted;
    }

    private boolean readMail(long patience) {
        try {
            Runnable first = mailbox.poll(patience, TimeUnit.MILLISECONDS);
            for (Runnable task = first; task != null; task = mailbox.poll()) {
                task.run();
            }
            return first != null;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw Fault.passing("interrupted");
        }
    }

    private void commit() {
        backlog.commit(rejects -> {
            rejects.forEach(step::reject);
            step.save();
        });
        committedAt = store.now();
    }

    /** Commits, and stages for the ledger whatever has changed. */
    private void record() {
        long now = store.now();
        backlog.prune(listed, now);
        commit();
        long counted = step.cursor(Counted.class).map(Counted::calls).orElse(0L);
        if (store.delivered() != counted) {
            step.count(Math.max(0, store.delivered() - counted));
            step.advance(new Counted(store.delivered()));
        }
        Activity activity = activity(now);
        if (!activity.equals(reported)) {
            step.report(activity);
            reported = activity;
        }
    }

    private Activity activity(long now) {
        List<Lane.View> shown = backlog.lanes().stream()
                .sorted(Comparator.comparing(Lane::isBehind)
                        .thenComparingLong(lane -> lane.owed)
                        .reversed())
                .limit(ENDPOINTS_SHOWN)
                .map(lane -> lane.view(now))
                .toList();
        long behind = backlog.lanes().stream().filter(Lane::isBehind).count();
        String message = behind == 0
                ? ""
                : "%s is %s%s%s"
                        .formatted(
                                shown.getFirst().endpoint(),
                                shown.getFirst().state(),
                                shown.getFirst().lastError().isEmpty()
                                        ? ""
                                        : " after: " + shown.getFirst().lastError(),
                                behind == 1 ? "" : " (and %,d more endpoints are behind)".formatted(behind - 1));
        return new Activity("delivering", message, null, new Detail(shown));
    }

    /** Gives calls under way a moment to end, and stores the result if it still can, so that few are repeated. */
    void windDown() {
        gate.shut();
        try {
            long end = store.now() + LAST_REPLIES;
            while (gate.inFlight() > 0 && store.now() < end) {
                readMail(end - store.now());
            }
            sender.collect();
            record();
            step.save();
        } catch (Fault | LeaseLost e) {
            LOG.debug("the next owner repeats the calls since the last commit", e);
        }
    }
}
