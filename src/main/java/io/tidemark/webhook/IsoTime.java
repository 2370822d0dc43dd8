package io.tidemark.webhook;

import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Optional;

/**
 * Times as applications and PostgreSQL write them: ISO 8601, or {@code 2027-01-02 09:30:00 UTC}. No zone is UTC. Read
 * by hand, because a pattern or a {@code DateTimeFormatter} takes longer than the rest of a body.
 */
final class IsoTime {
    private final String text;
    private int position;

    private IsoTime(String text) {
        this.text = text;
    }

    /** In UTC and whole seconds; empty if the text is no time. */
    static Optional<LocalDateTime> parse(String text) {
        try {
            return Optional.of(new IsoTime(text).read());
        } catch (DateTimeException e) {
            return Optional.empty();
        }
    }

    static String format(LocalDateTime utc) {
        return utc + (utc.getSecond() == 0 ? ":00Z" : "Z");
    }

    private LocalDateTime read() {
        LocalDate date = LocalDate.of(digits(4), after("-"), after("-"));
        if (position == text.length()) {
            return date.atStartOfDay();
        }
        LocalDateTime time = date.atTime(after("Tt "), after(":"), skip(":") ? seconds() : 0);
        skip(" ");
        String zone = text.substring(position);
        return switch (zone) {
            case "", "Z", "z", "UTC", "+00:00" -> time;
            default -> time.minusSeconds(ZoneOffset.of(zone).getTotalSeconds());
        };
    }

    private int seconds() {
        int whole = digits(2);
        if (skip(".")) {
            do {
                digits(1);
            } while (isDigit());
        }
        return whole;
    }

    private int after(String separators) {
        require(skip(separators));
        return digits(2);
    }

    private int digits(int count) {
        int value = 0;
        for (int i = 0; i < count; i++) {
            require(isDigit());
            value = value * 10 + text.charAt(position++) - '0';
        }
        return value;
    }

    private boolean isDigit() {
        char next = next();
        return next >= '0' && next <= '9';
    }

    private boolean skip(String anyOf) {
        boolean found = anyOf.indexOf(next()) >= 0;
        position += found ? 1 : 0;
        return found;
    }

    private char next() {
        return position < text.length() ? text.charAt(position) : 0;
    }

    private static void require(boolean met) {
        if (!met) {
            throw new DateTimeException("not a time");
        }
    }
}
