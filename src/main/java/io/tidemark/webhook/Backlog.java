package io.tidemark.webhook;

import io.tidemark.base.Json;
import io.tidemark.run.Reject;
import io.tidemark.webhook.Parcel.Address;
import io.tidemark.webhook.Parcel.Ticket;
import io.tidemark.webhook.QueueStore.Edits;
import io.tidemark.webhook.QueueStore.Figures;
import io.tidemark.webhook.QueueStore.Taken;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * The owner's picture of who is owed what. Changes stay in memory until {@link #commit} stores them all at once, so
 * a crash repeats the calls since the last commit and loses nothing. For one thread.
 */
final class Backlog {
    private static final String REST = "rest:";
    private static final int PARCEL_BYTES = 24 << 10;

    /** Redis rewrites a parcel to add to it, so only a small one stays open after a commit. */
    private static final int OPEN_PARCEL_BYTES = 4 << 10;

    private final QueueStore store;
    private final Map<String, Lane> lanes = new LinkedHashMap<>();
    private final NavigableSet<Parcel> byAge = new TreeSet<>(
            Comparator.comparingLong((Parcel parcel) -> parcel.since).thenComparingLong(Parcel::number));
    private final Map<Address, Parcel> open = new HashMap<>();
    private long lastNumber;
    private long events;
    private long bytes;
    private long tickets;

    private final Map<Parcel, Packer> unwritten = new HashMap<>();
    private final Set<Parcel> changedParcels = new HashSet<>();
    private final Set<Lane> changedRests = new HashSet<>();
    private final List<Reject> rejects = new ArrayList<>();
    private Taken taken = Taken.NOTHING;
    private long delivered;
    private long dropped;

    Backlog(QueueStore store) {
        this.store = store;
        store.readIndex((field, json) -> {
            if (field.startsWith(REST)) {
                lane(field.substring(REST.length())).restore(Json.read(json, Lane.Rest.class));
            } else {
                shelve(Long.parseLong(field), new Address(List.of(), 0), Json.read(json, Parcel.Stored.class));
            }
        });
    }

    Collection<Lane> lanes() {
        return lanes.values();
    }

    Lane lane(String id) {
        return lanes.computeIfAbsent(id, _ -> new Lane(id, store.now()));
    }

    /** The oldest first. */
    Collection<Parcel> parcels() {
        return byAge;
    }

    long events() {
        return events;
    }

    long bytes() {
        return bytes;
    }

    long tickets() {
        return tickets;
    }

    /** @param due 0 for at once */
    void add(Event event, List<String> endpoints, long due) {
        Parcel parcel = open.get(new Address(endpoints, due));
        if (parcel == null) {
            Map<String, long[]> owed = new HashMap<>();
            endpoints.forEach(endpoint -> owed.put(endpoint, new long[0]));
            Parcel.Stored empty = new Parcel.Stored(0, 0, due == 0 ? store.now() : due, event.since(), owed);
            parcel = shelve(lastNumber + 1, new Address(endpoints, due), empty);
            open.put(parcel.address, parcel);
        }
        Packer tail = unwritten.computeIfAbsent(parcel, _ -> new Packer());
        int before = tail.size();
        event.pack(tail);
        parcel.grow(tail.size() - before);
        bytes += tail.size() - before;
        events++;
        changedParcels.add(parcel);
        if (event.since() < parcel.since) {
            date(parcel, event.since());
        }
        if (parcel.bytes() >= PARCEL_BYTES) {
            seal(parcel);
        }
    }

    private Parcel shelve(long number, Address address, Parcel.Stored stored) {
        Parcel parcel = new Parcel(number, address, stored);
        if (byAge.add(parcel)) {
            stored.owed().forEach((endpoint, bits) -> {
                Ticket ticket = new Ticket(parcel, lane(endpoint), BitSet.valueOf(bits));
                parcel.tickets.add(ticket);
                ticket.lane.shelved.add(ticket);
                ticket.lane.owed += ticket.owed.cardinality();
            });
            for (int place = 0; place < parcel.size(); place++) {
                events += parcel.isOwed(place) ? 1 : 0;
            }
            lastNumber = Math.max(lastNumber, number);
            bytes += parcel.footprint();
            tickets += parcel.tickets.size();
        }
        return parcel;
    }

    private void seal(Parcel parcel) {
        open.remove(parcel.address, parcel);
    }

    void date(Parcel parcel, long since) {
        if (byAge.remove(parcel)) {
            parcel.since = since;
            byAge.add(parcel);
            changedParcels.add(parcel);
        }
    }

    /** Brings what the tickets are owed into memory. Each delivery must be finished or given back. */
    List<Delivery> load(List<Ticket> wanted) {
        List<Delivery> deliveries = new ArrayList<>();
        if (wanted.isEmpty()) {
            return deliveries;
        }
        List<List<Event>> contents =
                store.read(wanted.stream().map(ticket -> ticket.parcel).toList());
        for (int i = 0; i < wanted.size(); i++) {
            Ticket ticket = wanted.get(i);
            List<Event> content = contents.get(i);
            seal(ticket.parcel);
            ticket.lane.shelved.remove(ticket);
            ticket.loaded = ticket.owed.cardinality();
            ticket.lane.loadedBytes += ticket.parcel.bytes();
            ticket.owed.stream().forEach(place -> deliveries.add(new Delivery(ticket, place, content.get(place))));
        }
        return deliveries;
    }

    /** The endpoint is still owed the event, but memory no longer holds it. */
    void giveBack(Delivery delivery) {
        Ticket ticket = delivery.ticket();
        if (--ticket.loaded > 0) {
            return;
        }
        Parcel parcel = ticket.parcel;
        ticket.lane.loadedBytes -= parcel.bytes();
        if (!ticket.owed.isEmpty()) {
            ticket.lane.shelved.add(ticket);
            return;
        }
        bytes -= parcel.footprint();
        parcel.tickets.remove(ticket);
        bytes += parcel.footprint();
        tickets--;
        if (parcel.tickets.isEmpty()) {
            byAge.remove(parcel);
        }
    }

    /** The endpoint is no longer owed the event by this ticket. */
    void finish(Delivery delivery) {
        Ticket ticket = delivery.ticket();
        ticket.owed.clear(delivery.place());
        ticket.lane.owed--;
        ticket.lane.finished();
        events -= ticket.parcel.isOwed(delivery.place()) ? 0 : 1;
        changedParcels.add(ticket.parcel);
        giveBack(delivery);
    }

    void delivered(Delivery delivery) {
        delivered++;
        finish(delivery);
    }

    /** Counts an event that goes nowhere. */
    void dropped() {
        dropped++;
    }

    /** Records an event as a reject, without finishing any delivery. */
    void reject(Event event, String endpoint, String cause) {
        rejects.add(Replay.reject(event, endpoint, cause));
    }

    void reject(Delivery delivery, String cause) {
        reject(delivery.event(), delivery.lane().id(), cause);
        finish(delivery);
    }

    void restChanged(Lane lane) {
        changedRests.add(lane);
    }

    /** The next commit removes this part of the stream, whose events have all been added. */
    void took(Taken part) {
        taken = part;
    }

    /** Whether a commit must come before the next load or the next look at the stream. */
    boolean mustCommit() {
        return !unwritten.isEmpty() || taken.events() > 0 || rejects.size() >= 1_000;
    }

    /** Forgets the lanes that have nothing to remember, but for the listed ones. */
    void prune(List<String> listed, long now) {
        listed.forEach(this::lane);
        lanes.values().removeIf(lane -> {
            boolean idle = lane.owed == 0
                    && !lane.isResting(now)
                    && !changedRests.contains(lane)
                    && !listed.contains(lane.id());
            if (idle && lane.isFailing()) {
                lane.restore(Lane.Rest.NONE);
                changedRests.add(lane);
                return false;
            }
            return idle;
        });
    }

    /** @param ledger stores rejects, which leave Redis only afterwards */
    void commit(Consumer<List<Reject>> ledger) {
        if (!rejects.isEmpty()) {
            ledger.accept(rejects);
            rejects.clear();
        }
        if (changedParcels.isEmpty() && changedRests.isEmpty() && taken.events() == 0) {
            return;
        }
        Edits edits = new Edits();
        unwritten.forEach((parcel, tail) -> {
            edits.append(parcel.number(), tail.take());
            if (parcel.bytes() >= OPEN_PARCEL_BYTES) {
                seal(parcel);
            }
        });
        for (Parcel parcel : changedParcels) {
            if (parcel.tickets.isEmpty()) {
                edits.remove(String.valueOf(parcel.number()));
            } else {
                edits.put(String.valueOf(parcel.number()), parcel.stored());
            }
        }
        for (Lane lane : changedRests) {
            if (lane.isFailing()) {
                edits.put(REST + lane.id(), lane.rest());
            } else {
                edits.remove(REST + lane.id());
            }
        }
        long since = byAge.isEmpty() ? 0 : byAge.first().since;
        store.commit(taken, edits, new Figures(events, bytes, since, delivered, dropped));
        unwritten.clear();
        changedParcels.clear();
        changedRests.clear();
        taken = Taken.NOTHING;
        delivered = 0;
        dropped = 0;
    }
}
