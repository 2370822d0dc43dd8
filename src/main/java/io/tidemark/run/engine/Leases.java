package io.tidemark.run.engine;

import io.smallrye.mutiny.Uni;
import io.tidemark.base.Fault;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.UnitRow;
import io.vertx.mutiny.core.Vertx;
import io.vertx.mutiny.redis.client.Command;
import io.vertx.mutiny.redis.client.Request;
import io.vertx.mutiny.redis.client.Response;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;

/**
 * Redis locks on units. They decide who may claim a unit and when a dead owner's is free again; safety rests on the
 * ledger's fencing numbers alone, since Redis can forget a lock.
 */
@Singleton
class Leases {
    private static final Duration TERM = Duration.ofSeconds(8);
    private static final Duration RENEWAL = Duration.ofSeconds(1);
    private static final String IF_OURS = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end ";
    private static final String RENEW = IF_OURS + "return redis.call('PEXPIRE', KEYS[1], " + TERM.toMillis() + ")";
    private static final String RELEASE = IF_OURS + "return redis.call('DEL', KEYS[1])";

    private final RedisStore redis;
    private final Ledger ledger;
    private final Vertx vertx;

    Leases(RedisStore redis, Ledger ledger, Vertx vertx) {
        this.redis = redis;
        this.ledger = ledger;
        this.vertx = vertx;
    }

    /** Empty if the unit is locked. */
    Optional<Lease> tryAcquire(UnitRow unit) {
        String token = UUID.randomUUID().toString();
        long asked = System.nanoTime();
        Response granted = redis.call(Command.SET, keyOf(unit), token, "NX", "PX", String.valueOf(TERM.toMillis()));
        return granted == null ? Optional.empty() : Optional.of(new Lease(keyOf(unit), token, asked));
    }

    /** Whether the owner that the ledger names still holds the lock. It may have died within the term. */
    boolean isHeld(UnitRow unit) {
        Response holder = redis.call(Command.GET, keyOf(unit));
        return holder != null && holder.toString().equals(unit.owner);
    }

    /** Blocks until the lock is renewed, which shows a live owner, or is free, or the call stops. */
    boolean isBeingRenewed(UnitRow unit, Call call) {
        for (long before = timeLeft(unit), now; before > 0 && !call.isStopping(); before = now) {
            Threads.sleep(RENEWAL.dividedBy(5));
            now = timeLeft(unit);
            if (now > before) {
                return true;
            }
        }
        return false;
    }

    private long timeLeft(UnitRow unit) {
        Response millis = redis.call(Command.PTTL, keyOf(unit));
        return millis == null ? 0 : millis.toLong();
    }

    private String keyOf(UnitRow unit) {
        return "tidemark:" + ledger.installation() + ":lock:" + unit.job + ":" + unit.name;
    }

    /** A lock that is renewed until it is closed. */
    final class Lease implements AutoCloseable {
        private final String key;
        private final String token;
        private final long timer;
        private volatile long confirmed;
        private volatile boolean gone;

        private Lease(String key, String token, long asked) {
            this.key = key;
            this.token = token;
            this.confirmed = asked;
            this.timer = vertx.setPeriodic(RENEWAL.toMillis(), _ -> renew());
        }

        String token() {
            return token;
        }

        /** True for good once the lock is gone, or has not been confirmed for a whole term. */
        boolean isLost() {
            if (System.nanoTime() - confirmed > TERM.toNanos()) {
                gone = true;
            }
            return gone;
        }

        private void renew() {
            long asked = System.nanoTime();
            run(RENEW)
                    .subscribe()
                    .with(
                            renewed -> {
                                if (renewed.toInteger() == 1) {
                                    confirmed = asked;
                                } else {
                                    gone = true;
                                }
                            },
                            _ -> {}); // The next renewal may get through.
        }

        private Uni<Response> run(String script) {
            return redis.send(
                    Request.cmd(Command.EVAL).arg(script).arg(1).arg(key).arg(token));
        }

        /** If Redis is away, the lock runs out by itself. */
        @Override
        public void close() {
            vertx.cancelTimer(timer);
            run(RELEASE).onFailure(Fault.class).recoverWithNull().await().indefinitely();
        }
    }
}
