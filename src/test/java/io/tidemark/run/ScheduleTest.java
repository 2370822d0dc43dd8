package io.tidemark.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.tidemark.base.Refusal;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;

class ScheduleTest {
    private static final ZoneId BERLIN = ZoneId.of("Europe/Berlin");

    private static List<String> slots(String schedule, String from, int count) {
        Schedule parsed = Schedule.parse(schedule);
        return Stream.iterate(Instant.parse(from), time -> parsed.after(time, BERLIN))
                .skip(1)
                .limit(count)
                .map(Instant::toString)
                .toList();
    }

    @Test
    void everyMinuteHasNoGapWhenTheClocksChange() {
        for (String night : List.of("2026-10-24T23:00:00Z", "2026-03-28T23:00:00Z")) {
            assertThat(slots("* * * * *", night, 240).getLast())
                    .isEqualTo(Instant.parse(night).plus(Duration.ofHours(4)).toString());
        }
    }

    @Test
    void aNamedHourComesOnceWhenItIsRepeatedAndOnceWhenItIsSkipped() {
        assertThat(slots("30 2 * * *", "2026-10-24T12:00:00Z", 2))
                .containsExactly("2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z");
        assertThat(slots("30 2 * * *", "2026-03-28T12:00:00Z", 2))
                .containsExactly("2026-03-29T01:30:00Z", "2026-03-30T00:30:00Z");
    }

    @Test
    void readsNamesAndAnyLetterCase() {
        assertThat(slots("0 9 * JAN Mon", "2027-01-02T00:00:00Z", 1)).containsExactly("2027-01-04T08:00:00Z");
        assertThat(slots("Every 90 Seconds", "2027-01-02T00:00:00Z", 2))
                .containsExactly("2027-01-02T00:01:30Z", "2027-01-02T00:03:00Z");
    }

    @Test
    void refusesWhatWouldNeverFire() {
        for (String text :
                List.of("0 0 31 2 *", "* * * *", "0 0 * * * *", "61 * * * *", "every 10ms", "every day", "")) {
            assertThatThrownBy(() -> Schedule.parse(text)).as(text).isInstanceOf(Refusal.class);
        }
    }

    @Property(tries = 200, seed = "1")
    void replicasThatAskAtDifferentTimesAgreeOnTheSlot(
            @ForAll @LongRange(min = 1_700_000_000_000L, max = 1_900_000_000_000L) long millis) {
        for (String text : List.of("every 7s", "*/5 * * * *", "15 2 * * *")) {
            Instant now = Instant.ofEpochMilli(millis);
            Instant slot = Schedule.parse(text).after(now, BERLIN);

            assertThat(slot).isAfter(now);
            assertThat(Schedule.parse(text).after(slot.minusMillis(1), BERLIN)).isEqualTo(slot);
        }
    }
}
