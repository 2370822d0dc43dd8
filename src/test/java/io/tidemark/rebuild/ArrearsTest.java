package io.tidemark.rebuild;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.base.Fault;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ArrearsTest {
    @Test
    void aTaskIsRepeatedUntilItsStoreIsBack() {
        Arrears arrears = new Arrears();
        AtomicInteger tries = new AtomicInteger();

        arrears.attempt(() -> {
            if (tries.incrementAndGet() < 3) {
                throw Fault.passing("away");
            }
        });
        for (int chore = 0; chore < 5; chore++) {
            arrears.retry();
        }

        assertThat(tries).hasValue(3);
    }
}
