package io.tidemark.transfer;

import io.tidemark.base.Refusal;
import io.tidemark.run.Throttle;
import java.time.Duration;
import java.util.Optional;

/** The tuning keys that the kinds which move rows have in common, with their defaults. */
public record Pace(int parallelism, Duration chunkTime, long maxRejects) {
    private static final int MOST_PARALLELISM = 32;
    private static final int CHUNK_TIMES_TO_TIMEOUT = 30;

    public Pace {
        if (parallelism < 1 || parallelism > MOST_PARALLELISM) {
            throw new Refusal("parallelism must be from 1 to " + MOST_PARALLELISM + "; for more, add processes");
        }
        if (!chunkTime.isPositive()) {
            throw new Refusal("chunk_time must be longer than 0");
        }
        if (maxRejects < 0) {
            throw new Refusal("max_rejects cannot be negative");
        }
    }

    public static Pace of(Optional<Integer> parallelism, Optional<Duration> chunkTime, Optional<Long> maxRejects) {
        return new Pace(parallelism.orElse(2), chunkTime.orElse(Duration.ofSeconds(1)), maxRejects.orElse(1_000L));
    }

    public ChunkSize chunkSize(Throttle throttle) {
        return new ChunkSize(chunkTime, parallelism, throttle.largestChunk(parallelism));
    }

    /** After this a chunk's statement is cancelled, and the chunk halved. */
    public Duration timeout() {
        return chunkTime.multipliedBy(CHUNK_TIMES_TO_TIMEOUT);
    }
}
