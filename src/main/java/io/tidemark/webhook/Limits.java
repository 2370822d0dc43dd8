package io.tidemark.webhook;

import io.tidemark.base.Durations;
import io.tidemark.webhook.Parcel.Ticket;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Moves to rejects what is past {@code max_age}, and what an endpoint that is behind would fill the cap with. */
final class Limits {
    private static final int PARCELS_AT_ONCE = 8;

    private final WebhookSpec spec;
    private final List<String> listed;
    private final QueueStore store;
    private final Backlog backlog;

    Limits(WebhookSpec spec, List<String> listed, QueueStore store, Backlog backlog) {
        this.spec = spec;
        this.listed = listed;
        this.store = store;
        this.backlog = backlog;
    }

    /** Rejects the delivery if it is too old, and says whether it did. */
    boolean expires(Delivery delivery, long now) {
        boolean expired = isExpired(delivery.event().since(), now);
        if (expired) {
            backlog.reject(
                    delivery,
                    "not delivered within max_age (" + Durations.format(spec.lifetime()) + ")"
                            + lastError(delivery.lane()));
        }
        return expired;
    }

    private boolean isExpired(long since, long now) {
        return now - since > spec.lifetime().toMillis();
    }

    /** Does a bounded piece, and returns whether there was any. */
    boolean expire(long now) {
        List<Parcel> old = backlog.parcels().stream()
                .takeWhile(parcel -> isExpired(parcel.since, now))
                .filter(parcel -> parcel.tickets.stream().allMatch(ticket -> ticket.loaded == 0))
                .limit(PARCELS_AT_ONCE)
                .toList();
        for (Parcel parcel : old) {
            long oldestLeft = now;
            for (Delivery delivery : backlog.load(List.copyOf(parcel.tickets))) {
                if (!expires(delivery, now)) {
                    oldestLeft = Math.min(oldestLeft, delivery.event().since());
                    backlog.giveBack(delivery);
                }
            }
            backlog.date(parcel, oldestLeft);
        }
        return !old.isEmpty();
    }

    /** Does a bounded piece, and returns whether there was any. */
    boolean shed() {
        int parcels = 0;
        for (; parcels < PARCELS_AT_ONCE && isCrowded(); parcels++) {
            Optional<Ticket> excess = laggard().map(lane -> lane.shelved.first());
            if (excess.isEmpty()) {
                break;
            }
            String cause = "the endpoint fell behind, and the backlog neared max_bytes (" + spec.cap() + ")"
                    + lastError(excess.get().lane);
            backlog.load(List.of(excess.get())).forEach(delivery -> backlog.reject(delivery, cause));
        }
        return parcels > 0;
    }

    private boolean isCrowded() {
        return backlog.bytes() + store.arrivedBytes() > spec.cap().bytes() / 4 * 3
                || backlog.tickets() >= Router.MAX_TICKETS;
    }

    /** None if nobody would gain: then the cap holds, and intake answers 429. */
    private Optional<Lane> laggard() {
        if (!listed.isEmpty() && listed.stream().map(backlog::lane).allMatch(Lane::isBehind)) {
            return Optional.empty();
        }
        // Many small lanes that are all slow mean too little concurrency, which is no endpoint's fault.
        return backlog.lanes().stream()
                .filter(lane -> lane.isBehind() && !lane.shelved.isEmpty())
                .filter(lane -> lane.isFailing() || lane.owed > backlog.events() / 16)
                .max(Comparator.comparingLong(lane -> lane.owed));
    }

    private static String lastError(Lane lane) {
        return lane.lastError().isEmpty() ? "" : "; last error: " + lane.lastError();
    }
}
