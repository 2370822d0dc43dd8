package io.tidemark.totals;

import java.time.Duration;
import java.util.Locale;

/** The stretch of time that one total covers. Whichever it is, the code calls it a day. */
public enum Bucket {
    HOUR(Duration.ofHours(1)),
    DAY(Duration.ofDays(1)),
    WEEK(Duration.ofDays(7)),
    MONTH(Duration.ofDays(31));

    private final long longestSeconds;

    Bucket(Duration longest) {
        this.longestSeconds = longest.toSeconds();
    }

    Duration longest() {
        return Duration.ofSeconds(longestSeconds);
    }

    /** Such as {@code 3 days}. */
    String count(long number) {
        return String.format(Locale.ROOT, "%,d %s%s", number, this, number == 1 ? "" : "s");
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
