package io.tidemark.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;

class BackoffTest {
    private static final long HOUR = 3_600_000;

    private final Backoff backoff = new Backoff(Backoff.THREE_DAYS, Duration.ofHours(1));

    @Property(seed = "8")
    void jitterNeverShortensAPause(
            @ForAll @IntRange(min = 1, max = 11) int attempts,
            @ForAll @LongRange(max = HOUR) long asked,
            @ForAll @LongRange(max = 1L << 42) long now,
            @ForAll @DoubleRange(max = 1) double chance) {
        long pause = Math.max(asked, Backoff.THREE_DAYS.get(attempts - 1).toMillis());
        assertThat(backoff.due(attempts, asked, now, chance).orElseThrow() - now)
                .isBetween(pause, pause * 7 / 6);
    }

    @Property(seed = "8", tries = 50)
    void attemptsEndAfterAboutThreeDays(@ForAll @DoubleRange(max = 1) double chance) {
        long now = 0;
        for (int attempts = 1; backoff.due(attempts, 0, now, chance).isPresent(); attempts++) {
            now = backoff.due(attempts, 0, now, chance).orElseThrow();
        }
        assertThat(now).isBetween(69 * HOUR, 82 * HOUR);
    }

    @Example
    void retryAfterIsSecondsOrADateAndCapped() {
        Instant now = Instant.parse("2027-01-02T09:30:00Z");
        assertThat(backoff.asked("90", now)).isEqualTo(90_000);
        assertThat(backoff.asked("Sat, 02 Jan 2027 09:32:00 GMT", now)).isEqualTo(120_000);
        assertThat(backoff.asked("Sun, 02 Jan 2028 09:30:00 GMT", now)).isEqualTo(HOUR);
        assertThat(backoff.asked("9".repeat(400), now)).isEqualTo(HOUR);
        assertThat(backoff.asked("Fri, 01 Jan 2027 09:32:00 GMT", now)).isZero();
        assertThat(backoff.asked("-5", now)).isZero();
        assertThat(backoff.asked("soon", now)).isZero();
    }
}
