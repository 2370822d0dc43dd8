package io.tidemark.sync;

import io.tidemark.base.Refusal;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Retention;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.Outbox;
import io.tidemark.transfer.Pace;
import io.tidemark.transfer.Scope;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The keys of a sync job; docs/sync.md explains them. */
public record SyncSpec(
        String from,
        List<String> key,
        Optional<String> where,
        Optional<String> to,
        Map<String, String> columns,
        Optional<Outbox.Keys> outbox,
        Optional<String> changedAt,
        Optional<Duration> margin,
        Optional<Deletes> deletes,
        Optional<Retention> sourceKeeps,
        Optional<String> ageColumn,
        Optional<Boolean> rebuildViews,
        Optional<RemovalLimit> maxRemoved,
        Optional<Long> maxRejects,
        Optional<Integer> parallelism,
        Optional<Integer> shards,
        Optional<Duration> chunkTime,
        Optional<Long> maxRate,
        Optional<Duration> maxReplicaLag,
        Optional<Long> maxWalBacklog,
        Optional<Long> maxParts) {

    static final int MOST_SHARDS = 64;

    public enum Deletes {
        IGNORE,
        RECONCILE
    }

    public SyncSpec {
        Pace.of(parallelism, chunkTime, maxRejects);
        if (outbox.isPresent() && changedAt.isPresent()) {
            throw new Refusal("a sync follows either an outbox or changed_at; take one of them out");
        }
        if (margin.isPresent() && changedAt.isEmpty()) {
            throw new Refusal("margin applies only with changed_at");
        }
        if (maxRate.orElse(1L) < 1) {
            throw new Refusal("max_rate must be at least 1 row a second");
        }
        if (shards.filter(count -> count < 1 || count > MOST_SHARDS).isPresent()) {
            throw new Refusal("shards must be from 1 to " + MOST_SHARDS);
        }
        if (sourceKeeps.flatMap(Retention::span).isPresent()
                && ageColumn.or(() -> changedAt).isEmpty()) {
            throw new Refusal("source_keeps needs to know a row's age; name its column, as in age_column: created_at");
        }
    }

    Mapping.Keys mapping() {
        return new Mapping.Keys(from, key, to, columns);
    }

    /** With neither key, the outbox is the one that {@code plan} offers to create. */
    Optional<Outbox.Keys> outboxOf(Mapping mapping) {
        String table = mapping.source().sql().replaceFirst("(\"?)$", "_outbox$1");
        return changedAt.isPresent()
                ? Optional.empty()
                : outbox.or(() -> Optional.of(new Outbox.Keys(table, List.of(), Optional.empty(), Map.of())));
    }

    /** Chunks are shorter than a backfill's, since fresh events wait for a round of them. */
    Pace pace() {
        return Pace.of(
                parallelism.or(() -> Optional.of(2)),
                chunkTime.or(() -> Optional.of(Duration.ofMillis(500))),
                maxRejects);
    }

    int slicesPerRound() {
        return shards.orElse(2 * pace().parallelism());
    }

    /** Whether a row that the source has deleted leaves the target. */
    boolean removesDeleted() {
        return deletes.map(Deletes.RECONCILE::equals).orElse(changedAt.isEmpty());
    }

    boolean reconciles() {
        return deletes.equals(Optional.of(Deletes.RECONCILE));
    }

    /** To ask for reconciling is to say that a row which the source lacks was deleted, unless a span says otherwise. */
    Scope scope() {
        Optional<Retention> keeps = sourceKeeps.or(
                () -> Optional.of(new Retention(Optional.empty())).filter(_ -> reconciles()));
        return new Scope(where, ageColumn.or(() -> changedAt), Optional.empty(), keeps);
    }

    RemovalLimit removalLimit() {
        return maxRemoved.orElse(RemovalLimit.DEFAULT);
    }
}
