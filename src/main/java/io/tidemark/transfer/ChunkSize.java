package io.tidemark.transfer;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * How many source rows the next chunk should span, so that it takes about the target time and fits its share of the
 * memory. One instance serves all of a job's threads in a process.
 */
public final class ChunkSize {
    private static final long MEGABYTE = 1 << 20;
    private static final long FIRST = 1_000;
    private static final long MOST = 1_000_000;
    private static final int FASTEST_GROWTH = 64;
    private static final int GROWTH_WHEN_FAR = 8;
    private static final double TOLERATED_DELAY = 1.5;
    private static final int TIMES_THE_OVERHEAD = 3;
    /** The rest of the heap is for garbage, for look-ups and for buffers that are copied as they grow. */
    private static final int BUDGET_MEGABYTES =
            (int) Math.min(1024, Runtime.getRuntime().maxMemory() * 3 / 8 / MEGABYTE);

    private static final Semaphore BUDGET = new Semaphore(BUDGET_MEGABYTES, true);

    private final Duration targetTime;
    private final long most;
    private final int megabytes;
    private long rows;
    /** The quickest chunk so far, which is about what any chunk costs, however small. */
    private long overheadNanos = Long.MAX_VALUE;

    private long fewestRows = Long.MAX_VALUE;

    /** {@code most} caps the rows of a chunk: see {@code Throttle.largestChunk}. */
    public ChunkSize(Duration targetTime, int parallelism, long most) {
        this.targetTime = targetTime;
        this.most = Math.clamp(most, 1, MOST);
        megabytes = Math.min(BUDGET_MEGABYTES, Math.clamp(BUDGET_MEGABYTES / parallelism, 16, 64));
        rows = Math.min(FIRST, this.most);
    }

    public synchronized long rows() {
        return rows;
    }

    /** The most that a chunk's block may hold. */
    public long bytes() {
        return megabytes * MEGABYTE;
    }

    /** The rows of this many bytes that a chunk can be expected to take. */
    public long rowsThatFit(long bytesPerRow) {
        return (long) (0.9 * bytes() / Math.max(1, bytesPerRow));
    }

    /** Runs a chunk once the process has memory for its block, however many jobs run beside it. */
    public <T> T withMemory(Supplier<T> chunk) {
        BUDGET.acquireUninterruptibly(megabytes);
        try {
            return chunk.get();
        } finally {
            BUDGET.release(megabytes);
        }
    }

    /** Learns from a chunk that spanned so many rows, filled a block of so many bytes and held the source so long. */
    public synchronized void took(long spanned, long blockBytes, Duration time) {
        overheadNanos = Math.min(overheadNanos, time.toNanos());
        fewestRows = Math.min(fewestRows, spanned);
        double allowed = Math.max(targetTime.toNanos(), overheadNanos * TIMES_THE_OVERHEAD);
        double byTime = allowed / Math.max(1, time.toNanos());
        if (spanned >= 2 * fewestRows && time.toNanos() < overheadNanos * TOLERATED_DELAY) {
            // More rows took hardly longer, so the stores are far and the time is that of the round trips.
            byTime = Math.max(byTime, GROWTH_WHEN_FAR);
        }
        double byMemory = 0.9 * bytes() / Math.max(1, blockBytes);
        // Small blocks cost ClickHouse more merges, so a chunk that is only a little slow stays as it is.
        byTime = byTime < 1 && byTime > 1 / TOLERATED_DELAY ? 1 : byTime;
        // A short chunk, the last of its range, is mostly overhead: its time says little.
        if (spanned * 2 >= rows || byTime < 1) {
            long fitting = (long) (spanned * Math.min(byTime, byMemory));
            rows = Math.clamp(Math.clamp(fitting, rows / 2, rows * FASTEST_GROWTH), 1, most);
        }
    }

    /** A chunk timed out, or filled its block, at so many rows. */
    public synchronized void halve(long tooMany) {
        rows = Math.max(1, Math.min(rows, tooMany / 2));
    }
}
