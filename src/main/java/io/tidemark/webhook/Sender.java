package io.tidemark.webhook;

import com.google.common.base.Ascii;
import io.tidemark.base.Secrets;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;

/** Starts the calls that are ready, within the limits, and records how they end. For the owner's thread. */
final class Sender {
    private static final long BODY_BYTES = 48 << 20;

    private final Backlog backlog;
    private final QueueStore store;
    private final Backoff backoff;
    private final Caller caller;
    private final Executor mailbox;
    private final Share calls;
    private final Share bodies;

    /** Lanes that may have calls ready, in the order of their turns. */
    private final Deque<Lane> turns = new ArrayDeque<>();

    /** @param mailbox runs tasks on the owner's thread */
    Sender(WebhookSpec spec, int parties, Backlog backlog, QueueStore store, Caller caller, Executor mailbox) {
        this.backlog = backlog;
        this.store = store;
        this.caller = caller;
        this.mailbox = mailbox;
        backoff = spec.backoff();
        calls = new Share(spec.maxCalls(), parties);
        bodies = new Share(BODY_BYTES, parties);
    }

    long inFlight() {
        return calls.used();
    }

    boolean isIdle() {
        return bodies.used() == 0;
    }

    boolean hasFreeCalls() {
        return calls.hasRoom();
    }

    /** How many more bodies the lane should have. */
    int wanted(Lane lane, long now) {
        int appetite = lane.appetite(now);
        return lane.ready.size() * 2 < appetite && hasRoomFor(lane) ? appetite - lane.ready.size() : 0;
    }

    /** Events that share a row each have a body, so a batch can hold more than was read. */
    boolean hasRoomFor(Lane lane) {
        return bodies.allows(lane.bodyBytes);
    }

    void offer(Call call) {
        if (call.lane().ready.isEmpty()) {
            turns.add(call.lane());
        }
        call.lane().ready.add(call);
        hold(call, 1);
    }

    private void hold(Call call, int sign) {
        call.lane().bodyBytes += (long) sign * call.body().length;
        bodies.add((long) sign * call.body().length);
    }

    void startCalls() {
        List<Call> starting = new ArrayList<>();
        for (int left = turns.size(); left > 0 && calls.hasRoom(); left--) {
            Lane lane = turns.remove();
            while (!lane.ready.isEmpty() && calls.allows(lane.inFlight)) {
                starting.add(lane.ready.remove());
                lane.started();
                calls.add(1);
            }
            if (!lane.ready.isEmpty()) {
                turns.add(lane);
            }
        }
        if (!starting.isEmpty()) {
            caller.start(starting, (call, reply) -> mailbox.execute(() -> ended(call, reply)));
        }
    }

    private void ended(Call call, Reply reply) {
        Lane lane = call.lane();
        lane.inFlight--;
        calls.add(-1);
        hold(call, -1);
        Lane.Rest before = lane.rest();
        long now = store.now();
        if (reply.isSuccess()) {
            lane.succeeded(now);
            backlog.delivered(call.delivery());
        } else {
            failed(call.delivery(), reply, now);
        }
        if (!lane.rest().equals(before)) {
            backlog.restChanged(lane);
            if (lane.isFailing()) {
                unload(lane);
            }
        }
    }

    private void failed(Delivery delivery, Reply reply, long now) {
        String problem = Ascii.truncate(Secrets.hide(reply.problem()).replaceAll("\\p{Cntrl}", " "), 300, "...");
        if (reply.status() == Reply.FORBIDDEN_ADDRESS) {
            backlog.reject(delivery, problem);
            return;
        }
        Lane lane = delivery.lane();
        long asked = backoff.asked(reply.retryAfter(), Instant.now());
        lane.failed(problem, reply.blamesEndpoint(delivery.event()), asked, backoff, now);
        Event event = delivery.event().failedAgain();
        OptionalLong due = backoff.due(
                event.attempts(), asked, now, ThreadLocalRandom.current().nextDouble());
        if (due.isPresent()) {
            backlog.add(event, List.of(lane.id()), due.getAsLong());
            backlog.finish(delivery);
        } else {
            backlog.reject(delivery, "gave up after " + event.attempts() + " attempts; last error: " + problem);
        }
    }

    /** An endpoint at rest holds no memory. */
    private void unload(Lane lane) {
        lane.loaded.forEach(backlog::giveBack);
        lane.loaded.clear();
        for (Call call : lane.ready) {
            hold(call, -1);
            backlog.giveBack(call.delivery());
        }
        lane.ready.clear();
        turns.remove(lane);
    }
}
