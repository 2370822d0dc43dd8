package io.tidemark.webhook;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Events that are stored together, once, for the same endpoints and due at about the same time. Each endpoint holds
 * a {@link Ticket} that says which of them it is still owed. The parcel goes with its last ticket.
 */
final class Parcel {
    /** Its entry in the index. The bits of {@code owed} are in words of 64, by endpoint. */
    record Stored(int size, int bytes, long due, long since, Map<String, long[]> owed) {}

    /** Events for the same endpoints and time may share a parcel. Those that are due at once have the time 0. */
    record Address(List<String> endpoints, long due) {}

    /** An endpoint's claim on a parcel. */
    static final class Ticket {
        final Parcel parcel;
        final Lane lane;
        final BitSet owed;

        /** How many of its events are in memory, on their way to a call. */
        int loaded;

        Ticket(Parcel parcel, Lane lane, BitSet owed) {
            this.parcel = parcel;
            this.lane = lane;
            this.owed = owed;
        }
    }

    /** Redis's own bytes for a parcel's two hash fields, and for a ticket in one of them. */
    private static final int OVERHEAD = 200;

    private static final int TICKET_OVERHEAD = 100;

    final List<Ticket> tickets = new ArrayList<>(1);
    final Address address;

    /** No event that is still owed is older. */
    long since;

    private final long number;
    private final long due;
    private int size;
    private int bytes;

    Parcel(long number, Address address, Stored stored) {
        this.number = number;
        this.address = address;
        due = stored.due();
        since = stored.since();
        size = stored.size();
        bytes = stored.bytes();
    }

    long number() {
        return number;
    }

    long due() {
        return due;
    }

    int size() {
        return size;
    }

    int bytes() {
        return bytes;
    }

    /** Makes room for one more event, which every ticket is owed. */
    void grow(int eventBytes) {
        for (Ticket ticket : tickets) {
            ticket.owed.set(size);
            ticket.lane.owed++;
        }
        size++;
        bytes += eventBytes;
    }

    boolean isOwed(int place) {
        for (Ticket ticket : tickets) {
            if (ticket.owed.get(place)) {
                return true;
            }
        }
        return false;
    }

    /** What it takes of the cap. */
    long footprint() {
        return tickets.isEmpty() ? 0 : bytes + OVERHEAD + (long) TICKET_OVERHEAD * tickets.size();
    }

    Stored stored() {
        Map<String, long[]> owed = new HashMap<>();
        tickets.forEach(ticket -> owed.put(ticket.lane.id(), ticket.owed.toLongArray()));
        return new Stored(size, bytes, due, since, owed);
    }
}
