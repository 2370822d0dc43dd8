package io.tidemark.totals;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.base.Durations;
import io.tidemark.base.Refusal;
import io.tidemark.run.RemovalLimit;
import io.tidemark.run.Retention;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The keys of a {@code totals} job; docs/totals.md describes them. */
public record TotalsSpec(
        String from,
        String to,
        String day,
        Optional<Bucket> bucket,
        String changedAt,
        Retention sourceKeeps,
        Optional<String> where,
        List<String> groupBy,
        Map<String, String> columns,
        Optional<Duration> closedAfter,
        Optional<Duration> margin,
        Optional<String> auditEvery,
        Optional<Boolean> fixedDay,
        Optional<RemovalLimit> maxRemoved,
        Optional<Duration> maxReplicaLag,
        Optional<Long> maxWalBacklog,
        Optional<Integer> parallelism) {

    private static final int LONGEST_NAME = 63;
    private static final int MAX_PARALLELISM = 8;

    public TotalsSpec {
        if (columns.isEmpty()) {
            throw new Refusal("columns names no total: write one like quantity: sum(quantity)");
        }
        List<String> names = new ArrayList<>(List.of(day));
        names.addAll(groupBy);
        names.addAll(columns.keySet());
        Set<String> seen = new HashSet<>();
        for (String name : names) {
            if (!seen.add(name)) {
                throw new Refusal("the column " + name + " is named twice in day, group_by and columns");
            }
            if (name.getBytes(UTF_8).length > LONGEST_NAME) {
                throw new Refusal("the column name " + name + " is longer than PostgreSQL's 63 bytes");
            }
        }
        Bucket unit = bucket.orElse(Bucket.DAY);
        if (sourceKeeps
                .span()
                .filter(keeps -> keeps.compareTo(unit.longest()) <= 0)
                .isPresent()) {
            throw new Refusal("source_keeps must be longer than one " + unit + ", or the source never holds a whole "
                    + unit + " to total; choose a shorter bucket");
        }
        if (cycleOf(auditEvery).filter(cycle -> cycle.toSeconds() < 1).isPresent()) {
            throw new Refusal("audit_every must be at least 1s, or never");
        }
        if (parallelism.filter(lanes -> lanes < 1 || lanes > MAX_PARALLELISM).isPresent()) {
            throw new Refusal("parallelism must be from 1 to " + MAX_PARALLELISM);
        }
    }

    Bucket unit() {
        return bucket.orElse(Bucket.DAY);
    }

    Duration stampMargin() {
        return margin.orElse(Duration.ofHours(1));
    }

    Optional<Duration> auditCycle() {
        return cycleOf(auditEvery);
    }

    private static Optional<Duration> cycleOf(Optional<String> auditEvery) {
        return Optional.of(auditEvery.orElse("7d"))
                .filter(text -> !text.strip().equalsIgnoreCase("never"))
                .map(Durations::parse);
    }

    RemovalLimit removalLimit() {
        return maxRemoved.orElse(RemovalLimit.DEFAULT);
    }

    int lanes() {
        return parallelism.orElse(2);
    }

    /** The keys that decide what the totals are, as against how they are found. */
    List<Object> meaning() {
        return List.of(from, to, day, unit(), changedAt, sourceKeeps, where, groupBy, columns, closedAfter);
    }
}
