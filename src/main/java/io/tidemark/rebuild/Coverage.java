package io.tidemark.rebuild;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.rebuild.Parts.Part;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Finds the evidence that the source covers a partition of the old target. A total that is too high looks just like one
 * whose rows the source has lost, so without it nothing may be taken from the partition.
 */
final class Coverage {
    record Mutation(long block, boolean appliesTtl) {}

    private final Site site;
    private final Attempt attempt;
    private final ChTable source;
    private final Lineage lineage;
    private final SourceLog log;
    private final Parts parts;
    private final List<Mutation> mutations;

    Coverage(Site site, Attempt attempt) {
        this.site = site;
        this.attempt = attempt;
        this.source = site.blueprint().source();
        this.lineage = new Lineage(site);
        this.log = SourceLog.read(site.clickHouse(), source, site.blueprint().old());
        this.parts = site.parts(source.name());
        this.mutations = site.clickHouse()
                .list(
                        "SELECT arrayJoin(block_numbers.number) AS block, command LIKE '%MATERIALIZE TTL%' AS applies_ttl"
                                + " FROM system.mutations WHERE " + Parts.in(source.name()),
                        Mutation.class);
    }

    /** The partitions that may hold history which the source no longer has. */
    NavigableSet<String> doubtful() {
        Blueprint blueprint = site.blueprint();
        NavigableSet<String> old = site.parts(attempt.before()).partitions();
        boolean comparable =
                blueprint.old().partitionKey().equals(blueprint.target().table().partitionKey());
        NavigableSet<String> given = comparable ? site.parts(attempt.history()).partitions() : old;
        Set<String> covered = old.stream()
                .filter(withinReach(old, given))
                .filter(unexpired())
                .filter(undropped())
                .collect(Collectors.toCollection(TreeSet::new));
        if (!log.complete() && !blueprint.changes()) {
            covered.removeAll(new Comparison(site, attempt).dwindled(Sets.intersection(covered, given)));
        }
        return new TreeSet<>(Sets.difference(old, covered));
    }

    /**
     * A partition that the source has never fed holds history from elsewhere. Then the source may have begun late, and
     * of those that it does feed, only later periods or those with a partition of their own are whole.
     */
    private Predicate<String> withinReach(Set<String> old, Set<String> given) {
        Set<String> known = Sets.union(parts.partitions(), log.seen()).immutableCopy();
        long earliest = parts.all().stream().mapToLong(Part::earliest).min().orElse(0);
        NavigableSet<String> fed = new TreeSet<>(given);
        old.stream()
                .filter(partition -> known.stream().anyMatch(feeder -> lineage.feeds(feeder, partition))
                        && !lineage.precedesWithinFeeder(partition, earliest))
                .forEach(fed::add);
        Predicate<String> later = partition -> lineage.isPeriod(partition) && fed.lower(partition) != null;
        Predicate<String> reached = partition -> fed.contains(partition) || (log.complete() && later.test(partition));
        boolean beganLate = !old.stream().allMatch(reached);
        return reached.and(partition ->
                !beganLate || later.test(partition) || (lineage.isTraced() && !lineage.isPeriod(partition)));
    }

    /** A TTL has not reached the periods after that of the oldest row which is still to expire. */
    private Predicate<String> unexpired() {
        List<String> deadlines = Ttl.deadlines(source);
        if (deadlines.isEmpty()) {
            boolean hadOne = log.expired()
                    || parts.all().stream().anyMatch(Part::expires)
                    || (!Ttl.isOn(source) && mutations.stream().anyMatch(Mutation::appliesTtl));
            return _ -> !hadOne;
        }
        String time = lineage.timeColumn().orElse(null);
        if (time == null || !Ttl.dependsOnlyOn(source, time, deadlines)) {
            return _ -> false;
        }
        long oldestDay = site.number("SELECT if(count() = 0, 99999999, toYYYYMMDD(min(%s))) FROM %s WHERE (%s) > now()"
                .formatted(ChSql.name(time), attempt.snapshot().sql(), String.join(") > now() AND (", deadlines)));
        return partition -> lineage.compare(partition, String.valueOf(oldestDay)) > 0;
    }

    /** The log tells, as far as it reaches back. Beyond that, the numbers of the source's blocks have to. */
    private Predicate<String> undropped() {
        long counted = countedBlocks();
        Map<String, Long> begun =
                parts.all().stream().collect(Collectors.toMap(Part::partitionId, Part::first, Math::min));
        boolean whole = log.complete()
                || counted >= (source.partitionKey().isEmpty() ? begun.getOrDefault("all", 1L) : attempt.lastBlock());
        return partition -> !log.replaced()
                && log.lost().stream().noneMatch(lost -> lineage.mayFeed(lost, partition))
                && (whole || beganInTurn(partition, begun, counted));
    }

    /** A table numbers its inserted blocks and its mutations from 1. Up to this number, none is missing. */
    private long countedBlocks() {
        NavigableMap<Long, Long> ranges = new TreeMap<>();
        mutations.forEach(mutation -> ranges.put(mutation.block(), mutation.block()));
        parts.all().forEach(part -> ranges.merge(part.first(), part.last(), Math::max));
        long counted = 0;
        for (Map.Entry<Long, Long> range : ranges.entrySet()) {
            counted = range.getKey() <= counted + 1 ? Math.max(counted, range.getValue()) : counted;
        }
        return counted;
    }

    /**
     * A partition that was dropped and that a late row has brought back begins out of turn. One is in turn if it began
     * before any block went missing, or after an earlier period and before all later ones.
     *
     * @param begun the first block of each of the source's partitions
     */
    private boolean beganInTurn(String partition, Map<String, Long> begun, long counted) {
        NavigableMap<String, Long> feeders = new TreeMap<>(Maps.filterKeys(begun, id -> lineage.feeds(id, partition)));
        if (feeders.isEmpty()) {
            return false;
        }
        long first = Collections.min(feeders.values());
        NavigableMap<String, Long> all = new TreeMap<>(begun);
        return (first <= counted && !lineage.gathers())
                || (lineage.isPeriod(partition)
                        && all.headMap(feeders.firstKey()).values().stream().anyMatch(block -> block < first)
                        && all.tailMap(feeders.lastKey(), false).values().stream()
                                .allMatch(block -> block > first));
    }
}
