package io.tidemark.webhook;

import com.google.common.base.Ascii;
import io.tidemark.base.Secrets;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;

/** Hands calls to the gate, bounds the memory of their bodies, and records how they end. For the owner's thread. */
final class Sender {
    private static final long BODY_BYTES = 48 << 20;

    private final Backlog backlog;
    private final QueueStore store;
    private final Backoff backoff;
    private final Gate gate;
    private final Share bodies;
    private final int concurrency;
    private final List<Call> offered = new ArrayList<>();
    private int calls;

    Sender(WebhookSpec spec, int parties, Backlog backlog, QueueStore store, Gate gate) {
        this.backlog = backlog;
        this.store = store;
        this.gate = gate;
        backoff = spec.backoff();
        concurrency = spec.maxCalls();
        bodies = new Share(BODY_BYTES, parties);
    }

    boolean isIdle() {
        return calls == 0;
    }

    /** Whether an event for a further endpoint could be sent soon. */
    boolean canTakeMore() {
        return calls < concurrency + Feeder.BATCH || gate.inFlight() < concurrency;
    }

    /** How many more bodies the lane should have. */
    int wanted(Lane lane, long now) {
        return hasRoomFor(lane) ? lane.appetite(now) : 0;
    }

    /** Events that share a row each have a body, so a batch can hold more than was read. */
    boolean hasRoomFor(Lane lane) {
        return bodies.allows(lane.bodyBytes);
    }

    /** The call waits for {@link #flush}. */
    void offer(Call call) {
        offered.add(call);
        hold(call, 1);
    }

    void flush() {
        gate.add(offered);
        offered.clear();
    }

    private void hold(Call call, int sign) {
        calls += sign;
        call.lane().calls += sign;
        call.lane().bodyBytes += (long) sign * call.body().length;
        bodies.add((long) sign * call.body().length);
    }

    /** Records the calls that have ended, and returns whether there were any. */
    boolean collect() {
        List<Gate.Ended> ended = gate.collect();
        long now = store.now();
        ended.forEach(each -> ended(each.call(), each.reply(), now));
        return !ended.isEmpty();
    }

    private void ended(Call call, Reply reply, long now) {
        Lane lane = call.lane();
        lane.answered();
        hold(call, -1);
        Lane.Rest before = lane.rest();
        if (reply.isSuccess()) {
            lane.succeeded(now);
            backlog.delivered(call.delivery());
        } else {
            failed(call.delivery(), reply);
        }
        if (!lane.rest().equals(before)) {
            backlog.restChanged(lane);
            if (lane.isFailing()) {
                unload(lane);
            }
        }
        if (!reply.isSuccess()) {
            gate.judged(lane.line);
        }
    }

    private void failed(Delivery delivery, Reply reply) {
        String problem = Ascii.truncate(Secrets.hide(reply.problem()).replaceAll("\\p{Cntrl}", " "), 300, "...");
        if (reply.status() == Reply.FORBIDDEN_ADDRESS) {
            backlog.reject(delivery, problem);
            return;
        }
        Lane lane = delivery.lane();
        long asked = backoff.asked(reply.retryAfter(), Instant.now());
        long now = store.now();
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
        for (Call call : gate.recall(lane.line)) {
            hold(call, -1);
            backlog.giveBack(call.delivery());
        }
    }
}
