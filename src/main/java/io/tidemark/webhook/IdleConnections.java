package io.tidemark.webhook;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The connections that wait for another call. For the event loop. */
final class IdleConnections {
    /** Under the 5 s after which common servers close an idle connection. */
    private static final long LONGEST_WAIT = TimeUnit.SECONDS.toNanos(3);

    /** So that a busy endpoint's calls follow a change of its address too. */
    private static final long LONGEST_LIFE = TimeUnit.MINUTES.toNanos(1);

    private final Map<Origin, Deque<Connection>> byOrigin = new HashMap<>();
    private final int limit;
    private int count;

    IdleConnections(int limit) {
        this.limit = limit;
    }

    /** The one that was used last, so that those which are not needed can expire. */
    @Nullable
    Connection take(Origin origin) {
        for (Deque<Connection> idle = byOrigin.get(origin); idle != null && !idle.isEmpty(); ) {
            count--;
            Connection connection = idle.removeLast();
            if (connection.channel.isActive()) {
                return connection;
            }
        }
        return null;
    }

    void keep(Origin origin, Connection connection) {
        connection.user = null;
        connection.usedAt = System.nanoTime();
        if (count < limit && connection.usedAt - connection.openedAt < LONGEST_LIFE) {
            byOrigin.computeIfAbsent(origin, _ -> new ArrayDeque<>(1)).add(connection);
            count++;
        } else {
            connection.close();
        }
    }

    void expire() {
        closeUnusedFor(LONGEST_WAIT);
    }

    void closeAll() {
        closeUnusedFor(0);
    }

    private void closeUnusedFor(long nanos) {
        long now = System.nanoTime();
        for (Deque<Connection> idle : byOrigin.values()) {
            for (; !idle.isEmpty() && now - idle.getFirst().usedAt >= nanos; count--) {
                idle.removeFirst().close();
            }
        }
        byOrigin.values().removeIf(Deque::isEmpty);
    }
}
