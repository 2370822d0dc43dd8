package io.tidemark.run;

import com.google.common.collect.Comparators;
import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.redis.RedisStore;
import io.vertx.mutiny.redis.client.Command;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Says when a job should hold: while a database suffers, and to keep all its processes together under a rate. */
public final class Throttle {
    /** How the reason for a hold begins that is no sign of trouble, but what the operator asked for. */
    public static final String PACED = "max_rate is";

    /** One sign of a database's health. A {@code Fault} means that it cannot be read. */
    public record Probe(String name, Reader reader) {
        @FunctionalInterface
        public interface Reader {
            /** Why to hold, with the figure; empty if all is well. */
            Optional<String> trouble();
        }
    }

    private static final Duration PROBE_INTERVAL = Duration.ofSeconds(1);
    private static final Duration LONGEST_WAIT = Duration.ofMillis(300);
    private static final int CHUNKS_PER_SECOND = 4;

    /** Keeps the time until which the rows sent so far are paid for; adds ARGV[1] ms and returns the ms still owed. */
    private static final String PAY = """
            local time = redis.call('TIME')
            local now = time[1] * 1000 + time[2] / 1000
            local paid = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now - ARGV[2]) + ARGV[1]
            if tonumber(ARGV[1]) > 0 then
              redis.call('SET', KEYS[1], string.format('%.3f', paid), 'PX', math.ceil(paid - now + ARGV[2]) + 1)
            end
            return math.ceil(paid - now)
            """;

    private final RedisStore redis;
    private final Optional<Long> maxRate;
    private final List<Probe> probes;

    private final Lock probing = new ReentrantLock();
    private long nextProbe;
    private volatile @Nullable List<String> troubles;
    private volatile List<String> unknown = List.of();

    /** {@code maxRate} is in rows per second. */
    public Throttle(RedisStore redis, Optional<Long> maxRate, List<Probe> probes) {
        this.redis = redis;
        this.maxRate = maxRate;
        this.probes = probes;
    }

    /** Ask before each chunk. If the job is to hold, this takes a moment. */
    public Optional<Outcome> hold(Step step) {
        return holdForHealth(step)
                .or(() -> maxRate.flatMap(rate -> Optional.of(pay(step, 0))
                        .filter(owed -> owed > 0)
                        .map(owed -> pause(step, PACED + " %,d rows/s".formatted(rate), Duration.ofMillis(owed)))));
    }

    /** As {@link #hold}, for work that sends no rows. */
    public Optional<Outcome> holdForHealth(Step step) {
        return Optional.of(troubles())
                .filter(reasons -> !reasons.isEmpty())
                .map(reasons -> pause(step, String.join("; ", reasons), PROBE_INTERVAL));
    }

    /** The start of the pause is spent here, or the runner would go straight on to ask for each other unit. */
    private static Outcome pause(Step step, String reason, Duration pause) {
        Duration here = step.stopping() ? Duration.ZERO : Comparators.min(pause, LONGEST_WAIT);
        Uninterruptibles.sleepUninterruptibly(here);
        // A stored hold outlives this process and its max_rate, so a long one is taken a second at a time.
        return new Outcome.Hold(reason, Comparators.min(pause.minus(here), PROBE_INTERVAL));
    }

    /** Tell after each chunk. */
    public void sent(Step step, long rows) {
        maxRate.ifPresent(rate -> pay(step, rows * 1000.0 / rate));
    }

    /** The most rows that one chunk may span, so that the rate is even. */
    public long largestChunk(int parallelism) {
        return maxRate.map(rate -> Math.max(1, rate / Math.max(CHUNKS_PER_SECOND, parallelism)))
                .orElse(Long.MAX_VALUE);
    }

    /** The probes that could not be read when last tried, each with its cause, for status and plans. */
    public List<String> unknown() {
        return unknown;
    }

    /** What {@link #unknown} says, as the end of a status line. */
    public String caveats() {
        return unknown.stream().map(probe -> "; " + probe).collect(Collectors.joining());
    }

    /** For a plan. */
    public List<String> risks() {
        List<String> risks = new ArrayList<>();
        troubles().forEach(trouble -> risks.add("It would hold now: " + trouble + "."));
        unknown.forEach(probe -> risks.add("It cannot hold for what it cannot see: " + probe + "."));
        return risks;
    }

    /** Why a job would hold now. While one thread reads the probes again, the others go by the last reading. */
    public List<String> troubles() {
        if (troubles == null) {
            probing.lock();
        } else if (!probing.tryLock()) {
            return troubles;
        }
        try {
            if (troubles == null || System.nanoTime() - nextProbe >= 0) {
                troubles = probe();
                nextProbe = System.nanoTime() + PROBE_INTERVAL.toNanos();
            }
            return troubles;
        } finally {
            probing.unlock();
        }
    }

    private List<String> probe() {
        List<String> found = new ArrayList<>();
        List<String> unread = new ArrayList<>();
        for (Probe probe : probes) {
            try {
                probe.reader().trouble().ifPresent(found::add);
            } catch (Fault fault) {
                unread.add(probe.name() + " is unknown (" + fault.getMessage() + ")");
            }
        }
        unknown = unread;
        return found;
    }

    private long pay(Step step, double millis) {
        String key = "tidemark:" + step.installation() + ":rate:" + step.run();
        // The time that a chunk itself took counts toward its price.
        String credit = String.valueOf(1000 / CHUNKS_PER_SECOND);
        return Objects.requireNonNull(redis.call(Command.EVAL, PAY, "1", key, String.valueOf(millis), credit))
                .toLong();
    }
}
