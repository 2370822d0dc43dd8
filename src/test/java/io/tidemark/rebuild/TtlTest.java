package io.tidemark.rebuild;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.TableName;
import java.util.List;
import org.junit.jupiter.api.Test;

class TtlTest {
    @Test
    void everyRuleThatRemovesSomethingHasADeadline() {
        String create = """
                CREATE TABLE d.t (`at` DateTime, `k` UInt8, `note` String COMMENT 'TTL' TTL at + toIntervalDay(1), `n` UInt64) \
                ENGINE = MergeTree ORDER BY (k, at) TTL at + toIntervalDay(2) TO VOLUME 'cold', at + toIntervalDay(3) WHERE k = 1, \
                at + toIntervalDay(4) GROUP BY k, at SET n = sum(n), note = any(note), at + toIntervalDay(5) SETTINGS a = 1, b = 2""";

        assertThat(Ttl.deadlines(
                        new ChTable(new TableName("d", "t"), "", "", "", "", "", create, 0, 0, List.of(), List.of())))
                .containsExactly(
                        "at + toIntervalDay(1)",
                        "at + toIntervalDay(3)",
                        "at + toIntervalDay(4)",
                        "at + toIntervalDay(5)");
    }
}
