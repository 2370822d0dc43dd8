package io.tidemark.totals;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.base.Durations;
import io.tidemark.base.Refusal;
import java.time.Duration;
import java.util.Optional;

/** A span of time, or none: {@code 395d}, {@code forever}, {@code never}. */
public record Limit(Optional<Duration> span) {
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static Limit parse(String text) {
        if (text.strip().matches("(?i)forever|never")) {
            return new Limit(Optional.empty());
        }
        Duration span = Durations.parse(text);
        if (span.toSeconds() < 1) {
            throw new Refusal("'" + text + "' is too short: write at least 1s, or forever or never for no limit");
        }
        return new Limit(Optional.of(span));
    }

    @JsonValue
    @Override
    public String toString() {
        return span.map(length -> length.toSeconds() + "s").orElse("forever");
    }
}
