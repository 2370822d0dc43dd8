package io.tidemark.totals;

import io.tidemark.postgres.PgSql;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;

/**
 * The calendar in SQL, for one column. Sessions are in UTC, so a timestamp without a zone counts as UTC.
 *
 * @param column quoted
 * @param type {@code date} or a timestamp type
 */
record DaySql(Days days, String column, String type) {
    static final String DATE = "date";
    static final String TIMESTAMP = "timestamp without time zone";
    static final String TIMESTAMPTZ = "timestamp with time zone";

    /** More than clocks change by. Where they change at midnight, a day's rows need not lie between two midnights. */
    private static final String CLOCK_CHANGE = "interval '3 hours'";

    String keyType() {
        return days.bucket() == Bucket.HOUR ? TIMESTAMPTZ : DATE;
    }

    /** The key of a row's day. */
    String key() {
        return keyOf(column);
    }

    /** The key of a value of the column's type. */
    String keyOf(String value) {
        return type.equals(DATE) ? keyOfDate(value) : keyOfTime(value);
    }

    /** The key of the day that was current so long ago, by the server's clock. */
    String keyOfPast(Duration ago) {
        return keyOfTime("(statement_timestamp() - interval '" + ago.toSeconds() + " seconds')");
    }

    String keyOfDate(String date) {
        return switch (days.bucket()) {
            case HOUR, DAY -> date;
            case WEEK, MONTH -> "date_trunc('%s', %s::timestamp)::date".formatted(days.bucket(), date);
        };
    }

    private String keyOfTime(String time) {
        if (days.bucket() == Bucket.HOUR) {
            return "date_trunc('hour', %s::timestamptz%s)".formatted(time, isUtc() ? "" : ", " + zone());
        }
        return keyOfDate(isUtc() ? time + "::date" : "(%s::timestamptz AT TIME ZONE %s)::date".formatted(time, zone()));
    }

    /** The rows of these days. */
    String within(Span span) {
        return boundsAreExact() ? bounds(span) : bounds(span) + " AND " + among(key(), span);
    }

    /** Those rows and perhaps a few more, by constants that indexes and partition pruning can use. */
    String bounds(Span span) {
        if (boundsAreExact()) {
            return among(column, span);
        }
        return days.bucket() == Bucket.HOUR
                ? among(column, new Span(span.from(), days.next(span.to())))
                : between(column, midnight(span.from(), "-"), midnight(span.to(), "+"));
    }

    private boolean boundsAreExact() {
        return type.equals(DATE) || (isUtc() && days.bucket() != Bucket.HOUR);
    }

    /** The rows that belong to no day. */
    String dayless() {
        Span all = days.all();
        return "(%1$s IS NULL OR %1$s < %2$s OR %1$s >= %3$s)"
                .formatted(column, literal(all.from()), literal(all.to()));
    }

    /** Whether a key is in the span. */
    String among(String key, Span span) {
        return between(key, literal(span.from()), literal(span.to()));
    }

    private String literal(Instant key) {
        return "'" + (days.bucket() == Bucket.HOUR ? key : LocalDate.ofInstant(key, ZoneOffset.UTC)) + "'";
    }

    private String midnight(Instant key, String direction) {
        String instant =
                "((timestamp %s %s %s) AT TIME ZONE %s)".formatted(literal(key), direction, CLOCK_CHANGE, zone());
        return type.equals(TIMESTAMP) ? "(" + instant + " AT TIME ZONE 'UTC')" : instant;
    }

    private static String between(String value, String from, String to) {
        return "%1$s >= %2$s AND %1$s < %3$s".formatted(value, from, to);
    }

    private boolean isUtc() {
        return days.zone().normalized().equals(ZoneOffset.UTC);
    }

    /** PostgreSQL takes a name such as CET for an abbreviation with no summer time, unless a colon marks it as a zone. */
    private String zone() {
        String name = days.zone().getId();
        return PgSql.literal(name.contains("/") ? name : ":" + name);
    }
}
