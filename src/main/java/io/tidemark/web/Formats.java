package io.tidemark.web;

import io.quarkus.qute.TemplateExtension;
import io.tidemark.base.Durations;
import io.tidemark.run.State;
import io.tidemark.run.ledger.Past;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.commons.io.FileUtils;

/** Figures as people read them. In a template each is a property of its first argument: {@code {rows.grouped}}. */
@TemplateExtension
final class Formats {
    private Formats() {}

    static String grouped(Number number) {
        return String.format(Locale.US, "%,d", Math.round(number.doubleValue()));
    }

    /** Two digits of a rate that is below ten a second, and none beyond the point otherwise. */
    static String perSecond(Double rate) {
        return (rate >= 10
                        ? grouped(rate)
                        : BigDecimal.valueOf(rate)
                                .round(new MathContext(2))
                                .stripTrailingZeros()
                                .toPlainString())
                + "/s";
    }

    static String percent(Double fraction) {
        return (int) (fraction * 100) + "%";
    }

    static String counted(Number number, String noun) {
        return grouped(number) + " " + noun + (number.longValue() == 1 ? "" : "s");
    }

    static String brief(Duration span) {
        return Durations.format(span);
    }

    static String relative(Instant time) {
        Duration span = Duration.between(Instant.now(), time).truncatedTo(ChronoUnit.SECONDS);
        if (span.isZero()) {
            return "now";
        }
        return span.isNegative() ? brief(span.abs()) + " ago" : "in " + brief(span);
    }

    static String exact(Instant time) {
        return time.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    static String took(Past.Run run) {
        return brief(Duration.between(run.started(), Objects.requireNonNullElseGet(run.finished(), Instant::now)));
    }

    static String lower(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    static Tone tone(State state) {
        return switch (state) {
            case FAILED -> Tone.BAD;
            case PAUSED, INCOMPLETE -> Tone.WARN;
            case RUNNING -> Tone.BUSY;
            case DONE -> Tone.GOOD;
            case NEW, CANCELLED -> Tone.IDLE;
        };
    }

    /** A gauge's name, less a unit that its reading shows. */
    static String caption(Map.Entry<String, Number> gauge) {
        return gauge.getKey()
                .replaceFirst("_(seconds|(events_)?per_second)$|(?<=backlog)_(events|rows)$", "")
                .replace("_bytes", " size")
                .replace('_', ' ');
    }

    static String reading(Map.Entry<String, Number> gauge) {
        String name = gauge.getKey();
        long whole = gauge.getValue().longValue();
        if (name.endsWith("_seconds")) {
            return whole <= 0 ? "0s" : brief(Duration.ofSeconds(whole));
        }
        if (name.endsWith("_bytes")) {
            return FileUtils.byteCountToDisplaySize(whole);
        }
        return name.endsWith("_per_second") ? perSecond(gauge.getValue().doubleValue()) : grouped(gauge.getValue());
    }
}
