package io.tidemark.transfer;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;

class ChunkSizeTest {
    private final ChunkSize size = new ChunkSize(Duration.ofSeconds(1), 2, Long.MAX_VALUE);

    private long settle(LongUnaryOperator millis, long bytesPerRow) {
        for (int i = 0; i < 20; i++) {
            long rows = size.rows();
            size.took(rows, rows * bytesPerRow, Duration.ofMillis(millis.applyAsLong(rows)));
        }
        return size.rows();
    }

    @Test
    void followsTheTargetTimeAsTheSourceSlowsDown() {
        assertThat(settle(rows -> rows / 100, 1)).isBetween(99_000L, 101_000L);
        assertThat(settle(rows -> rows / 5, 1)).isBetween(4_900L, 7_500L);
    }

    @Test
    void doesNotShrinkForACostThatEveryChunkHas() {
        assertThat(settle(rows -> 2_000 + rows / 100, 1)).isGreaterThan(100_000);
    }

    @Test
    void growsQuicklyWhileRoundTripsTakeAllTheTime() {
        size.took(1_000, 1_000, Duration.ofMillis(400));
        size.took(3_000, 3_000, Duration.ofMillis(410));

        assertThat(size.rows()).isEqualTo(24_000);
    }

    @Test
    void staysWithinItsMemory() {
        assertThat(settle(_ -> 1, 1 << 20) << 20).isBetween(size.bytes() / 2, size.bytes());
    }
}
