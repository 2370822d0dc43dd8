package io.tidemark.sync;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class DutyTest {
    @Test
    void workThatIsAlwaysSlowTakesASixteenthOfTheTime() {
        assertThat(hoursOfRestAfter(2, 2, 2)).isEqualTo(30);
    }

    @Test
    void stallsDoNotPutTheWorkOffForLongerThanTheyLasted() {
        assertThat(hoursOfRestAfter(20)).isEqualTo(20);
        assertThat(hoursOfRestAfter(1, 1, 1, 20, 20)).isEqualTo(20);
    }

    private static long hoursOfRestAfter(int... turnsInHours) {
        Duty duty = Duty.NOW;
        for (int hours : turnsInHours) {
            duty = duty.after(Instant.now().minus(Duration.ofHours(hours)));
        }
        return Math.round(Duration.between(Instant.now(), duty.due()).toMinutes() / 60.0);
    }
}
