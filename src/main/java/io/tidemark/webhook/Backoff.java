package io.tidemark.webhook;

import io.tidemark.base.Durations;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** When to try again. Times are milliseconds. */
record Backoff(List<Duration> pauses, Duration maxRetryAfter) {
    static final List<Duration> THREE_DAYS = Stream.of(
                    "5s", "15s", "1m", "5m", "30m", "2h", "5h", "10h", "14h", "18h", "20h")
            .map(Durations::parse)
            .toList();

    private static final long LONGEST_REST = 60_000;

    /**
     * When an event is due after so many failed attempts; empty if it has had them all. Jitter only lengthens the
     * pause, and the time is rounded up so that events that failed together can be stored together.
     *
     * @param asked what the endpoint's Retry-After came to, or 0
     * @param chance from 0 to 1
     */
    OptionalLong due(int attempts, long asked, long now, double chance) {
        if (attempts > pauses.size()) {
            return OptionalLong.empty();
        }
        long pause = Math.max(asked, pauses.get(attempts - 1).toMillis());
        return OptionalLong.of(roundedUp(now + pause + (long) (pause * chance / 10), pause));
    }

    /** The time, made later by at most a sixteenth of the pause that led to it. */
    static long roundedUp(long time, long pause) {
        long grain = Long.highestOneBit(Math.max(1, pause / 16));
        return Math.ceilDiv(time, grain) * grain;
    }

    /** How long to leave an endpoint alone that has had so many rests in a row. */
    long rest(int rests) {
        return Math.min(
                LONGEST_REST, pauses.get(Math.min(rests, pauses.size() - 1)).toMillis());
    }

    /** The pause that a Retry-After header asks for, capped; 0 if it is neither seconds nor a date. */
    long asked(String retryAfter, Instant now) {
        String text = retryAfter.strip();
        double millis;
        if (text.matches("\\d+(\\.\\d+)?")) {
            millis = Double.parseDouble(text) * 1000;
        } else {
            try {
                millis = (DateTimeFormatter.RFC_1123_DATE_TIME
                                        .parse(text, Instant::from)
                                        .getEpochSecond()
                                * 1000.0)
                        - now.toEpochMilli();
            } catch (DateTimeParseException e) {
                millis = 0;
            }
        }
        return Math.clamp((long) Math.ceil(millis), 0, maxRetryAfter.toMillis());
    }
}
