package io.tidemark.base;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Spans of time as people type and read them: {@code 50m}, {@code 180 days}, {@code 1h 30m}. */
public final class Durations {
    private static final Pattern PART = Pattern.compile("\\G\\s*(\\d{1,7}(?:\\.\\d{1,3})?)\\s*([a-zA-Z]+)\\s*");

    private Durations() {}

    /** Months and years are refused: they have no fixed length, and {@code 6M} could be either months or minutes. */
    public static Duration parse(String text) {
        Matcher part = PART.matcher(text);
        Duration total = Duration.ZERO;
        int end = 0;
        while (part.find()) {
            long millis = part.group(2).equals("M") ? 0 : millisOf(part.group(2).toLowerCase(Locale.ROOT));
            if (millis == 0) {
                break;
            }
            total = total.plusMillis(new BigDecimal(part.group(1))
                    .multiply(BigDecimal.valueOf(millis))
                    .longValue());
            end = part.end();
        }
        if (end == 0 || end < text.length()) {
            throw new Refusal("'" + text + "' is not a span of time: write it like 30s, 50m, 12h, 180d or 2w");
        }
        return total;
    }

    private static long millisOf(String unit) {
        return switch (unit) {
            case "ms" -> 1;
            case "s", "sec", "secs", "second", "seconds" -> 1_000;
            case "m", "min", "mins", "minute", "minutes" -> 60_000;
            case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
            case "d", "day", "days" -> 86_400_000;
            case "w", "week", "weeks" -> 604_800_000;
            default -> 0;
        };
    }

    /** The two largest units, such as {@code 3h 20m}. */
    public static String format(Duration span) {
        if (span.toDays() > 0) {
            return pair(span.toDays() + "d", span.toHoursPart(), "h");
        }
        if (span.toHours() > 0) {
            return pair(span.toHours() + "h", span.toMinutesPart(), "m");
        }
        if (span.toMinutes() > 0) {
            return pair(span.toMinutes() + "m", span.toSecondsPart(), "s");
        }
        return span.toSeconds() > 0 ? span.toSeconds() + "s" : span.toMillis() + "ms";
    }

    private static String pair(String first, int rest, String unit) {
        return rest == 0 ? first : first + " " + rest + unit;
    }
}
