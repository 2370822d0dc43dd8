package io.tidemark.totals;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.run.Options;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class DaysTest {
    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

    @Property(tries = 300, seed = "1")
    void piecesHoldWholeBucketsAndCoverTheSpan(
            @ForAll Bucket bucket,
            @ForAll @IntRange(min = -900_000, max = 900_000) int firstHour,
            @ForAll @IntRange(max = 90_000) int hours,
            @ForAll @IntRange(min = 2, max = 32) int count) {
        Days days = new Days(bucket, BERLIN);
        Instant first = days.floor(Instant.ofEpochSecond(firstHour * 3600L));
        Instant last = days.next(first.plusSeconds(hours * 3600L));

        List<Span> pieces = days.cut(days.all(), first, last, count);

        assertThat(Span.merge(pieces)).containsExactly(days.all());
        assertThat(pieces.getFirst().contains(first)).isTrue();
        assertThat(pieces.getLast().contains(last)).isTrue();
        assertThat(pieces)
                .hasSizeBetween(2, count)
                .allMatch(piece -> days.floor(piece.to()).equals(piece.to()));
        assertThat(Days.parse(days.label(first))).isEqualTo(first);
    }

    @Example
    void aWindowGrowsToWholeBuckets() {
        Options options = Options.NONE.with("from", "2026-10-25").with("to", "2026-10-25");
        assertThat(new Days(Bucket.WEEK, BERLIN).window(options))
                .contains(new Span(Instant.parse("2026-10-19T00:00:00Z"), Instant.parse("2026-10-26T00:00:00Z")));
        assertThat(new Days(Bucket.HOUR, BERLIN).window(options))
                .contains(new Span(Instant.parse("2026-10-24T22:00:00Z"), Instant.parse("2026-10-25T23:00:00Z")));
    }

    @Example
    void aBadWindowIsNamed() {
        Days days = new Days(Bucket.DAY, BERLIN);
        assertThatThrownBy(() -> days.window(Options.NONE.with("to", "2026-02-30")))
                .hasMessageContaining("--to '2026-02-30' is not a day");
        assertThatThrownBy(() ->
                        days.window(Options.NONE.with("from", "2026-02-02").with("to", "2026-02-01")))
                .hasMessageContaining("is after --to");
    }
}
