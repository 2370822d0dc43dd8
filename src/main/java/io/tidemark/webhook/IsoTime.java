package io.tidemark.webhook;

import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Times as applications and PostgreSQL write them: ISO 8601, or {@code 2027-01-02 09:30:00 UTC}. No zone is UTC. */
final class IsoTime {
    /** Several times quicker than a {@code DateTimeFormatter} with as many optional parts. */
    private static final Pattern TIME = Pattern.compile("(\\d{4})-(\\d\\d)-(\\d\\d)"
            + "(?:[Tt ](\\d\\d):(\\d\\d)(?::(\\d\\d)(?:\\.\\d+)?)? ?(?:[Zz]|UTC|([+-]\\d\\d(?::?\\d\\d){0,2}))?)?");

    private IsoTime() {}

    /** In whole seconds; empty if the text is no time. */
    static Optional<Instant> parse(String text) {
        Matcher time = TIME.matcher(text);
        if (!time.matches()) {
            return Optional.empty();
        }
        try {
            return Optional.of(LocalDateTime.of(
                            part(time, 1), part(time, 2), part(time, 3), part(time, 4), part(time, 5), part(time, 6))
                    .toInstant(time.group(7) == null ? ZoneOffset.UTC : ZoneOffset.of(time.group(7))));
        } catch (DateTimeException e) {
            return Optional.empty();
        }
    }

    private static int part(Matcher time, int group) {
        String digits = time.group(group);
        return digits == null ? 0 : Integer.parseInt(digits);
    }
}
