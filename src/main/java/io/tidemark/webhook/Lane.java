package io.tidemark.webhook;

import io.tidemark.webhook.Parcel.Ticket;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What one endpoint is owed, how far that has got, and how the endpoint is doing. Times are milliseconds. */
final class Lane {
    /** The lane of events whose endpoints are not known yet. */
    static final String UNROUTED = "";

    /** Kept in Redis, so that a new owner leaves the endpoint alone too. */
    record Rest(long until, int count, String cause) {
        static final Rest NONE = new Rest(0, 0, "");
    }

    /** For status and the dashboard. */
    record View(
            String endpoint,
            String state,
            long waiting,
            int inFlight,
            @Nullable Instant restsUntil,
            String lastError) {}

    private static final int STRIKES = 5;
    private static final long PACE_WINDOW = 5_000;
    private static final long TOLERATED_LAG = 60_000;
    /** Short, because each garbage collection copies the bodies that wait. */
    private static final long APPETITE_WINDOW = 100;

    private static final int FEWEST_READY = 4;
    private static final int MOST_READY = 2 * Feeder.BATCH;

    /** Tickets with no event in memory, the first due first. */
    final NavigableSet<Ticket> shelved = new TreeSet<>(Comparator.comparingLong((Ticket ticket) -> ticket.parcel.due())
            .thenComparingLong(ticket -> ticket.parcel.number()));

    /** Deliveries that wait for their bodies. */
    final Deque<Delivery> loaded = new ArrayDeque<>(1);

    final Gate.Line line = new Gate.Line();

    long owed;

    /** Calls that were given to the gate, and whose end the owner has not seen. */
    int calls;

    long loadedBytes;
    long bodyBytes;

    private final String id;
    private Rest rest = Rest.NONE;
    private int strikes;
    private String lastError = "";
    private boolean slow;
    private long paceFrom;
    private long finishedInWindow;
    private long appetiteFrom;
    private int answered;
    private int answeredBefore;

    Lane(String id, long now) {
        this.id = id;
        paceFrom = now;
    }

    String id() {
        return id;
    }

    Rest rest() {
        return rest;
    }

    void restore(Rest stored) {
        rest = stored;
        lastError = stored.cause();
    }

    boolean isResting(long now) {
        return now < rest.until();
    }

    /** After a rest, one call at a time probes the endpoint until one succeeds. */
    boolean isFailing() {
        return rest.count() > 0;
    }

    /** Failing, or at its present pace more than a minute from catching up. */
    boolean isBehind() {
        return isFailing() || slow;
    }

    /** A probe takes the newest events, because the older ones may be what fails. */
    Stream<Ticket> due(long now) {
        return isFailing()
                ? shelved.descendingSet().stream().filter(ticket -> ticket.parcel.due() <= now)
                : shelved.stream().takeWhile(ticket -> ticket.parcel.due() <= now);
    }

    boolean hasDue(long now) {
        return !shelved.isEmpty() && shelved.first().parcel.due() <= now;
    }

    /** How many more bodies to build: for what it used just now, so that none waits long enough to go stale. */
    int appetite(long now) {
        if (isResting(now)) {
            return 0;
        }
        if (isFailing()) {
            return calls == 0 ? 1 : 0;
        }
        int inFlight = line.inFlight();
        int stock = Math.min(MOST_READY, FEWEST_READY + 2 * Math.max(inFlight, Math.max(answered, answeredBefore)));
        int ready = calls - inFlight;
        return ready * 2 < stock ? stock - ready : 0;
    }

    void answered() {

        answered++;
    }

    /** A delivery left the lane or was put off, whatever the reason. */
    void finished() {
        finishedInWindow++;
    }

    void measure(long now) {
        if (now - appetiteFrom >= APPETITE_WINDOW) {
            answeredBefore = answered;
            answered = 0;
            appetiteFrom = now;
        }
        if (!hasDue(now) && loadedBytes == 0) {
            slow = false;
        } else if (now - paceFrom < PACE_WINDOW) {
            return;
        } else {
            slow = owed > finishedInWindow * TOLERATED_LAG / (now - paceFrom);
        }
        finishedInWindow = 0;
        paceFrom = now;
    }

    /** A rest that has begun runs its course: it may be one that the endpoint asked for. */
    void succeeded(long now) {
        strikes = 0;
        if (!isResting(now)) {
            rest = Rest.NONE;
        }
    }

    /** @param asked the pause that the endpoint asked for, or 0 */
    void failed(String cause, boolean blamed, long asked, Backoff backoff, long now) {
        lastError = cause;
        strikes += blamed ? 1 : 0;
        if (!isResting(now) && blamed && (strikes >= STRIKES || isFailing())) {
            rest = new Rest(now + backoff.rest(rest.count()), rest.count() + 1, cause);
        }
        if (asked > 0 && now + asked > rest.until()) {
            rest = new Rest(now + asked, Math.max(1, rest.count()), cause);
        }
    }

    String lastError() {
        return lastError;
    }

    View view(long now) {
        String state = isResting(now) ? "resting" : isFailing() ? "probing" : slow ? "slow" : "healthy";
        return new View(
                id.equals(UNROUTED) ? "(rows not found yet)" : id,
                state,
                owed,
                line.inFlight(),
                isResting(now) ? Instant.ofEpochMilli(rest.until()) : null,
                lastError);
    }
}
