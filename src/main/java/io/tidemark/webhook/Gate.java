package io.tidemark.webhook;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * Starts waiting calls in turns, within the concurrency. It does so on the event loop as others end, so calls go on
 * while the owner's thread waits for a store. A failure holds its endpoint's calls until the owner has judged it.
 */
final class Gate {
    record Ended(Call call, Reply reply) {}

    /** One endpoint's calls. Only the gate changes it. */
    static final class Line {
        private final Deque<Call> calls = new ArrayDeque<>(1);
        private int unjudged;
        private boolean hasTurn;
        private volatile int inFlight;

        int inFlight() {
            return inFlight;
        }
    }

    private final Caller caller;
    private final Share slots;
    private final BooleanSupplier stopping;
    private final Runnable wakeOwner;
    private final Deque<Line> turns = new ArrayDeque<>();
    private List<Ended> ended = new ArrayList<>();
    private boolean failed;
    private boolean scheduled;
    private boolean shut;

    /** @param wakeOwner called when replies should not wait for the owner's next look */
    Gate(Caller caller, Share slots, BooleanSupplier stopping, Runnable wakeOwner) {
        this.caller = caller;
        this.slots = slots;
        this.stopping = stopping;
        this.wakeOwner = wakeOwner;
    }

    synchronized long inFlight() {
        return slots.used();
    }

    synchronized void add(List<Call> calls) {
        for (Call call : calls) {
            Line line = call.lane().line;
            line.calls.add(call);
            giveTurn(line);
        }
        schedule();
    }

    /** Takes back the calls that have not started. */
    synchronized List<Call> recall(Line line) {
        List<Call> waiting = List.copyOf(line.calls);
        line.calls.clear();
        return waiting;
    }

    /** The calls that have ended since the last time. Each failure among them must be {@link #judged}. */
    synchronized List<Ended> collect() {
        List<Ended> collected = ended;
        ended = new ArrayList<>();
        if (!turns.isEmpty() && slots.hasRoom()) {
            // A pause may have been lifted before the owner saw it.
            schedule();
        }
        return collected;
    }

    synchronized void judged(Line line) {
        line.unjudged--;
        giveTurn(line);
        schedule();
    }

    /** No more calls start. */
    synchronized void shut() {
        shut = true;
    }

    private void giveTurn(Line line) {
        if (!line.hasTurn && !line.calls.isEmpty()) {
            line.hasTurn = true;
            turns.add(line);
        }
    }

    /** The loop first reads all replies that have come, so one pass serves many. */
    private void schedule() {
        if (!scheduled) {
            scheduled = true;
            caller.loop().execute(() -> admit().forEach(call -> caller.start(call, this::end)));
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // written under the lock
    private synchronized List<Call> admit() {
        scheduled = false;
        boolean open = !shut && !stopping.getAsBoolean();
        List<Call> starting = new ArrayList<>();
        List<Line> atTheirShare = new ArrayList<>();
        while (open && slots.hasRoom() && !turns.isEmpty()) {
            Line line = turns.remove();
            line.hasTurn = false;
            if (!slots.allows(line.inFlight)) {
                atTheirShare.add(line);
            } else if (line.unjudged == 0 && !line.calls.isEmpty()) {
                // One call a turn, so that each of many endpoints needs only one connection.
                starting.add(line.calls.remove());
                line.inFlight++;
                slots.add(1);
                giveTurn(line);
            }
        }
        atTheirShare.forEach(this::giveTurn);
        if (!ended.isEmpty() && (failed || shut || turns.isEmpty())) {
            failed = false;
            wakeOwner.run();
        }
        return starting;
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // written under the lock
    private synchronized void end(Call call, Reply reply) {
        Line line = call.lane().line;
        line.inFlight--;
        slots.add(-1);
        if (!reply.isSuccess()) {
            line.unjudged++;
            failed = true;
        }
        ended.add(new Ended(call, reply));
        schedule();
    }
}
