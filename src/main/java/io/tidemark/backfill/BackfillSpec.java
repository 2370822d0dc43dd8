package io.tidemark.backfill;

import io.tidemark.base.Refusal;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Retention;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.Pace;
import io.tidemark.transfer.Scope;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The keys of a backfill job; docs/backfill.md explains them. */
public record BackfillSpec(
        String from,
        List<String> key,
        Optional<String> where,
        Optional<Since> since,
        Optional<String> to,
        Map<String, String> columns,
        Optional<String> via,
        Optional<Boolean> rebuildViews,
        Optional<Retention> sourceKeeps,
        Optional<RemovalLimit> maxRemoved,
        Optional<Long> maxRejects,
        Optional<Integer> parallelism,
        Optional<Duration> chunkTime,
        Optional<Long> maxRate,
        Optional<Duration> maxReplicaLag,
        Optional<Long> maxWalBacklog,
        Optional<Long> maxParts) {

    /** Without {@code last}, it only names the column that tells a row's age. */
    public record Since(String column, Optional<Duration> last) {}

    public BackfillSpec {
        Pace.of(parallelism, chunkTime, maxRejects);
        if (maxRate.orElse(1L) < 1) {
            throw new Refusal("max_rate must be at least 1 row a second");
        }
        if (since.isEmpty() && sourceKeeps.flatMap(Retention::span).isPresent()) {
            throw new Refusal(
                    "source_keeps needs to know a row's age; name its column, as in since: {column: created_at}");
        }
        if (since.filter(window -> window.last().isEmpty()).isPresent()
                && sourceKeeps.flatMap(Retention::span).isEmpty()) {
            throw new Refusal("since needs last, as in since: {column: created_at, last: 180d}");
        }
    }

    Mapping.Keys mapping() {
        return new Mapping.Keys(from, key, to, columns);
    }

    Pace pace() {
        return Pace.of(parallelism, chunkTime, maxRejects);
    }

    /** The rows of a run that started at this time. */
    Scope scope(Instant started) {
        return new Scope(
                where, since.map(Since::column), since.flatMap(Since::last).map(started::minus), sourceKeeps);
    }
}
