package io.tidemark.rebuild;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.rebuild.WriteLog.Write;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SwapTest {
    private static final Attempt ATTEMPT =
            new Attempt("", 0, new Design("", ""), "source", "old", "new", 0, 0, Set.of());

    /** The partitions to mend after one insert wrote a part into each of these tables, at the time 10. */
    private static Set<String> split(long ended, String... tables) {
        List<Write> writes = Stream.of(tables)
                .map(table -> new Write("insert", table, "2026", 1, 5, 10))
                .toList();
        return Swap.split(writes, ATTEMPT, "witness", ended);
    }

    @Test
    void anInsertThatTheNewTableGotTwiceOrNeverIsSplit() {
        assertThat(split(20, "witness", "new", "new")).containsExactly("2026");
        assertThat(split(20, "witness", "old", "old")).containsExactly("2026");
        assertThat(split(20, "witness")).containsExactly("2026");
    }

    @Test
    void oneThatItGotOnceIsNotWhateverTheOldTableGot() {
        assertThat(split(20, "witness", "new", "old")).isEmpty();
        assertThat(split(20, "witness", "new")).isEmpty();
    }

    @Test
    void oneThatMayBeUnfinishedIsNotJudged() {
        assertThat(split(5, "witness")).isEmpty();
    }
}
