package io.tidemark.webhook;

import io.tidemark.webhook.QueueStore.Arrivals;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Moves events from the stream into parcels for their endpoints, as the endpoints have use for them. */
final class Router {
    /** Bounds the owner's memory, whatever the cap. */
    static final int MAX_TICKETS = 200_000;

    private static final long IDLE_POLL = 50;

    /** Enough that each of a thousand endpoints gets several events for one write. */
    private static final long TAKEN_BYTES = 1 << 20;

    private final WebhookSpec spec;
    private final Endpoints endpoints;
    private final QueueStore store;
    private final Backlog backlog;
    private long nextLook;

    Router(WebhookSpec spec, Endpoints endpoints, QueueStore store, Backlog backlog) {
        this.spec = spec;
        this.endpoints = endpoints;
        this.store = store;
        this.backlog = backlog;
    }

    /**
     * Returns whether it moved any.
     *
     * @param polling whether to leave a stream that was empty alone for a moment
     */
    boolean takeArrivals(boolean polling, long now) {
        if ((polling && now < nextLook) || !isWanted(now)) {
            return false;
        }
        Optional<Arrivals> arrivals =
                store.peek(Math.min(TAKEN_BYTES, spec.cap().bytes() / 16));
        if (arrivals.isEmpty()) {
            nextLook = now + IDLE_POLL;
            return false;
        }
        arrivals.get().events().forEach((endpoint, events) -> {
            if (endpoints.knows(endpoint)) {
                events.forEach(event -> backlog.add(event, List.of(endpoint), 0));
            } else {
                route(events, now);
            }
        });
        backlog.took(arrivals.get().taken());
        return true;
    }

    /** While every listed endpoint has work, events stay in the stream, where they take least room. */
    private boolean isWanted(long now) {
        long cap = spec.cap().bytes();
        boolean hasRoom = backlog.tickets() < MAX_TICKETS
                && (backlog.bytes() < cap / 4 || backlog.bytes() + store.arrivedBytes() <= cap);
        return hasRoom
                && (endpoints.listed().isEmpty()
                        || endpoints.listed().stream()
                                .anyMatch(id -> !backlog.lane(id).hasDue(now)));
    }

    /** Looks again for the rows of events that could not be routed. Returns whether any was due. */
    boolean reroute(long now) {
        List<Delivery> due =
                backlog.load(backlog.lane(Lane.UNROUTED).due(now).limit(8).toList());
        route(due.stream().map(Delivery::event).toList(), now);
        due.forEach(backlog::finish);
        return !due.isEmpty();
    }

    private void route(List<Event> events, long now) {
        if (events.isEmpty()) {
            return;
        }
        Function<Event, Found<List<String>>> routes = endpoints.route(events);
        for (Event event : events) {
            switch (routes.apply(event)) {
                case Found.Present<List<String>>(List<String> ids) -> {
                    if (!ids.isEmpty()) {
                        backlog.add(event, ids, 0);
                    }
                }
                case Found.Missing<List<String>> _ -> awaitRow(event, Lane.UNROUTED, now);
                case Found.Deferred<List<String>> _ -> backlog.add(event, List.of(Lane.UNROUTED), 0);
                case Found.Broken<List<String>>(String cause) -> backlog.reject(event, Lane.UNROUTED, cause);
            }
        }
    }

    /** The row's commit may be late, so it is looked for at doubling intervals, the last time after the grace. */
    void awaitRow(Event event, String lane, long now) {
        long end = event.since() + spec.rowGrace().toMillis();
        if (now >= end) {
            backlog.dropped();
            return;
        }
        long pause = Math.min(end - now, Math.max(500, now - event.since()));
        backlog.add(event, List.of(lane), Backoff.roundedUp(now + pause, pause));
    }
}
