package io.tidemark.run;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonValue;
import io.tidemark.base.Durations;
import java.time.Duration;
import java.util.Optional;

/** The key {@code source_keeps}: a span of time, or for ever. */
public record Retention(Optional<Duration> span) {
    @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
    public static Retention parse(String text) {
        return new Retention(
                text.strip().equalsIgnoreCase("forever") ? Optional.empty() : Optional.of(Durations.parse(text)));
    }

    @JsonValue
    @Override
    public String toString() {
        return span.map(time -> time.toSeconds() + "s").orElse("forever");
    }
}
