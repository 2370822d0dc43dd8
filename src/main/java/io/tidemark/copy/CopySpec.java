package io.tidemark.copy;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Maps;
import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.mongo.CollectionPattern;
import io.tidemark.mongo.SortKey;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Retention;
import io.tidemark.transfer.Pace;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The keys of a copy job. docs/copy.md says what each means. */
public record CopySpec(
        CollectionPattern from,
        List<String> orderBy,
        Optional<String> to,
        Map<String, String> columns,
        Optional<Boolean> rebuildViews,
        Optional<Retention> sourceKeeps,
        Optional<RemovalLimit> maxRemoved,
        Optional<Long> chunkSize,
        Optional<Duration> chunkTime,
        Optional<Integer> parallelism,
        Optional<Long> maxRate,
        Optional<Long> maxParts,
        Optional<Duration> maxReplicaLag,
        Optional<Long> maxRejects) {

    public CopySpec {
        SortKey.of(orderBy);
        columns.values().forEach(Origin::parse);
        if (to.isEmpty() && nameOf(from).isEmpty()) {
            throw new Refusal(from + " suggests no name for the target; set to");
        }
        Pace.of(parallelism, chunkTime, maxRejects);
        if (sourceKeeps.flatMap(Retention::span).isPresent()) {
            throw new Refusal(
                    "a copy cannot tell a row's age, so source_keeps can only be forever; without it no row is removed");
        }
        Map.of("chunk_size", chunkSize, "max_rate", maxRate, "max_parts", maxParts)
                .forEach((key, value) -> {
                    if (value.orElse(1L) < 1) {
                        throw new Refusal(key + " must be 1 or more");
                    }
                });
    }

    Pace pace() {
        return Pace.of(parallelism, chunkTime, maxRejects);
    }

    SortKey sortKey() {
        return SortKey.of(orderBy);
    }

    /** By target column. */
    Map<String, Origin> mapped() {
        return Maps.transformValues(columns, Origin::parse);
    }

    TableName target(ClickHouse clickHouse) {
        return to.map(clickHouse::table).orElseGet(() -> new TableName(clickHouse.database(), nameOf(from)));
    }

    private static String nameOf(CollectionPattern from) {
        return from.matchesSeveral()
                ? CharMatcher.anyOf("_-.").trimFrom(from.glob().replace("*", ""))
                : from.glob();
    }
}
