package io.tidemark.totals;

import static java.time.ZoneOffset.UTC;

import com.google.common.collect.Comparators;
import io.tidemark.base.Refusal;
import io.tidemark.run.Options;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.DayOfWeek;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * A job's calendar. A day is known by its key: the start of an hour, or else its first date at midnight UTC, whatever
 * the zone. Only PostgreSQL decides which day a row belongs to, so it does not matter if its zone rules differ from ours.
 */
record Days(Bucket bucket, ZoneId zone) {
    private static final Instant FIRST = Instant.parse("0002-01-01T00:00:00Z");
    private static final Instant END = Instant.parse("9999-01-01T00:00:00Z");
    private static final Duration ABOUT_A_MONTH = Duration.ofDays(14);

    /** Every day that can have totals. */
    Span all() {
        return new Span(floor(FIRST), floor(END));
    }

    /** Spans of dates must hold whole buckets. Spans of hours may end anywhere: their SQL compares the keys. */
    Instant floor(Instant key) {
        LocalDate date = LocalDate.ofInstant(key, UTC);
        return switch (bucket) {
            case HOUR -> key;
            case DAY -> keyOf(date);
            case WEEK -> keyOf(date.with(DayOfWeek.MONDAY));
            case MONTH -> keyOf(date.withDayOfMonth(1));
        };
    }

    Instant next(Instant key) {
        return floor(floor(key).plus(bucket.longest()));
    }

    Span spanOf(Instant key) {
        return new Span(floor(key), next(key));
    }

    /** From the first key through the last. */
    Span spanOf(Instant first, Instant last) {
        Span all = all();
        return new Span(Comparators.max(all.from(), floor(first)), Comparators.min(all.to(), next(last)));
    }

    /**
     * Cuts a span into at least two and about this many pieces, evenly between two different keys. Wide pieces are cut
     * where months begin, as partitions usually are.
     */
    List<Span> cut(Span span, Instant first, Instant last, int pieces) {
        Duration width = Duration.between(first, next(last)).dividedBy(pieces);
        Days grid = width.compareTo(ABOUT_A_MONTH) < 0 ? this : new Days(Bucket.MONTH, zone);
        SortedSet<Instant> cuts = new TreeSet<>();
        for (int i = 1; i < pieces; i++) {
            cuts.add(floor(grid.floor(first.plusSeconds(width.toSeconds() * i))));
        }
        cuts.removeIf(cut -> !cut.isAfter(first) || cut.isAfter(last));
        if (cuts.isEmpty()) {
            cuts.add(last);
        }
        cuts.add(span.to());
        List<Span> result = new ArrayList<>();
        Instant from = span.from();
        for (Instant cut : cuts) {
            result.add(new Span(from, cut));
            from = cut;
        }
        return result;
    }

    /** The days from {@code --from} through {@code --to}, if either is given. */
    Optional<Span> window(Options options) {
        Optional<LocalDate> first = options.get("from").map(text -> date("--from", text));
        Optional<LocalDate> last = options.get("to").map(text -> date("--to", text));
        if (first.isEmpty() && last.isEmpty()) {
            return Optional.empty();
        }
        if (first.isPresent() && last.isPresent() && first.get().isAfter(last.get())) {
            throw new Refusal("--from " + first.get() + " is after --to " + last.get());
        }
        ZoneId keyZone = bucket == Bucket.HOUR ? zone : UTC;
        return Optional.of(new Span(
                first.map(date -> floor(date.atStartOfDay(keyZone).toInstant())).orElse(all().from()),
                last.map(date -> bucket == Bucket.HOUR
                                ? date.plusDays(1).atStartOfDay(zone).toInstant()
                                : next(keyOf(date)))
                        .orElse(all().to())));
    }

    private static LocalDate date(String flag, String text) {
        try {
            LocalDate date = LocalDate.parse(text.strip());
            if (keyOf(date).isBefore(FIRST) || !keyOf(date).isBefore(END)) {
                throw new Refusal(flag + " " + text + " is outside the years 2 to 9998");
            }
            return date;
        } catch (DateTimeParseException e) {
            throw new Refusal(flag + " '" + text + "' is not a day: write it like 2026-08-30");
        }
    }

    /** As an operator reads it: a date, or an hour with its offset. */
    String label(Instant key) {
        return bucket == Bucket.HOUR
                ? key.atZone(zone).toOffsetDateTime().toString()
                : dateOf(key).toString();
    }

    /** Reads any bucket's label. */
    static Instant parse(String label) {
        return label.contains("T") ? OffsetDateTime.parse(label).toInstant() : keyOf(LocalDate.parse(label));
    }

    LocalDate dateOf(Instant key) {
        return LocalDate.ofInstant(key, bucket == Bucket.HOUR ? zone : UTC);
    }

    private static Instant keyOf(LocalDate date) {
        return date.atStartOfDay(UTC).toInstant();
    }

    /** Reads a key that was selected as {@code extract(epoch FROM key)}; empty if it is NULL or no day of {@link #all}. */
    Optional<Instant> read(ResultSet row, int column) throws SQLException {
        double seconds = row.getDouble(column);
        return row.wasNull()
                        || seconds < all().from().getEpochSecond()
                        || seconds >= all().to().getEpochSecond()
                ? Optional.empty()
                : Optional.of(Instant.ofEpochSecond((long) seconds));
    }
}
