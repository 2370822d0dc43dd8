package io.tidemark.webhook;

import io.tidemark.webhook.Parcel.Ticket;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.Supplier;

/** Keeps each endpoint supplied with calls: loads what is due, and has the bodies built beside the owner's thread. */
final class Feeder {
    static final int BATCH = 4_000;
    private static final long LOADED_BYTES = 12 << 20;

    /** What the feeder asks PostgreSQL, and the threads on which it asks and hears back. */
    record Lookups(Endpoints endpoints, Supplier<Bodies> bodies, Executor blocking, Executor mailbox) {}

    private final Lookups lookups;
    private final QueueStore store;
    private final Backlog backlog;
    private final Router router;
    private final Limits limits;
    private final Sender sender;
    private int batch = BATCH;
    private int firstTurn;
    private boolean lookingUp;

    Feeder(Lookups lookups, QueueStore store, Backlog backlog, Router router, Limits limits, Sender sender) {
        this.lookups = lookups;
        this.store = store;
        this.backlog = backlog;
        this.router = router;
        this.limits = limits;
        this.sender = sender;
    }

    /** Returns whether a look-up is under way. */
    boolean feed(long now) {
        if (lookingUp) {
            return true;
        }
        List<Lane> hungry = new ArrayList<>();
        Share memory = new Share(LOADED_BYTES, lookups.endpoints().listed().size());
        for (Lane lane : backlog.lanes()) {
            lane.measure(now);
            memory.add(lane.loadedBytes);
            if ((lane.hasDue(now) || !lane.loaded.isEmpty())
                    && sender.wanted(lane, now) > 0
                    && !lane.id().equals(Lane.UNROUTED)) {
                hungry.add(lane);
            }
        }
        // A batch has room for only so many lanes, so the next starts further on.
        Collections.rotate(hungry, -firstTurn);
        List<Lane> served = hungry.subList(0, Math.min(hungry.size(), Math.ceilDiv(batch, 4)));
        firstTurn = hungry.size() == served.size() ? 0 : (firstTurn + served.size()) % hungry.size();
        int each = Math.ceilDiv(batch, Math.max(1, served.size()));
        load(served, each, memory, now);
        List<Delivery> deliveries = new ArrayList<>();
        for (Lane lane : served) {
            for (int n = Math.min(each, sender.wanted(lane, now)); n > 0 && !lane.loaded.isEmpty(); n--) {
                Delivery delivery = lane.loaded.remove();
                if (!limits.expires(delivery, now)) {
                    deliveries.add(delivery);
                }
            }
        }
        if (!deliveries.isEmpty()) {
            lookingUp = true;
            lookups.blocking().execute(() -> lookups.mailbox().execute(lookUp(deliveries, now)));
        }
        return lookingUp;
    }

    private void load(List<Lane> lanes, int each, Share memory, long now) {
        List<Ticket> tickets = new ArrayList<>();
        for (Lane lane : lanes) {
            int missing = Math.min(each, sender.wanted(lane, now)) - lane.loaded.size();
            long held = lane.loadedBytes;
            for (var due = lane.due(now).iterator(); missing > 0 && memory.allows(held) && due.hasNext(); ) {
                Ticket ticket = due.next();
                tickets.add(ticket);
                missing -= ticket.owed.cardinality();
                held += ticket.parcel.bytes();
                memory.add(ticket.parcel.bytes());
            }
        }
        backlog.load(tickets).forEach(delivery -> delivery.lane().loaded.add(delivery));
    }

    /** Runs beside the owner's thread, and returns what that thread should do with the result. */
    private Runnable lookUp(List<Delivery> deliveries, long askedAt) {
        try {
            Map<String, Found<Endpoint>> endpoints = lookups.endpoints()
                    .find(deliveries.stream()
                            .map(delivery -> delivery.lane().id())
                            .distinct()
                            .toList());
            Function<Event, Found<byte[]>> bodies = lookups.bodies()
                    .get()
                    .lookUp(deliveries.stream().map(Delivery::event).toList());
            return () -> {
                lookingUp = false;
                int deferred = 0;
                for (Delivery delivery : deliveries) {
                    Found<Endpoint> endpoint =
                            endpoints.getOrDefault(delivery.lane().id(), new Found.Missing<>());
                    deferred += place(delivery, endpoint, bodies, askedAt) ? 0 : 1;
                }
                sender.flush();
                batch = Math.clamp(deferred == 0 ? batch * 2L : deliveries.size() - deferred, 1, BATCH);
            };
        } catch (RuntimeException | Error failure) {
            return () -> {
                throw failure;
            };
        }
    }

    /** Returns false if there was no room for the body. */
    private boolean place(
            Delivery delivery, Found<Endpoint> endpoint, Function<Event, Found<byte[]>> bodies, long askedAt) {
        Lane lane = delivery.lane();
        if (lane.isFailing() && lane.appetite(store.now()) == 0) {
            backlog.giveBack(delivery);
            return true;
        }
        if (endpoint instanceof Found.Missing) {
            backlog.dropped();
            backlog.finish(delivery);
            return true;
        }
        Found<Call> found = endpoint.then(target -> sender.hasRoomFor(lane)
                ? bodies.apply(delivery.event()).then(body -> new Found.Present<>(new Call(delivery, target, body)))
                : new Found.Deferred<>());
        switch (found) {
            case Found.Present<Call>(Call call) -> sender.offer(call);
            case Found.Broken<Call>(String cause) -> backlog.reject(delivery, cause);
            case Found.Deferred<Call> _ -> lane.loaded.addFirst(delivery);
            case Found.Missing<Call> _ -> {
                router.awaitRow(delivery.event(), lane.id(), askedAt);
                backlog.finish(delivery);
            }
        }
        return !(found instanceof Found.Deferred);
    }
}
