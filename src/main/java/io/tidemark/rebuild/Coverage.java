package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ChTable.Column;
import io.tidemark.rebuild.Comparison.Drift;
import io.tidemark.rebuild.Parts.Part;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** Which of the old target's partitions hold history that the source may no longer have. */
final class Coverage {
    record Blocks(long first, long last) {}

    private static final String PERIOD = "(19|20)\\d\\d(\\d\\d){0,2}";

    private final Site site;
    private final Blueprint blueprint;
    private final Attempt attempt;
    private final Parts source;
    private final Parts history;
    private final Set<String> sourcePartitions;
    private final boolean thinned;
    private final boolean expires;
    private final String firstUnexpired;
    private final Set<String> begunAgain;
    private final NavigableSet<String> doubtful;

    Coverage(Site site, Attempt attempt) {
        this.site = site;
        this.blueprint = site.blueprint();
        this.attempt = attempt;
        this.source = site.parts(attempt.snapshot());
        this.history = site.parts(attempt.history());
        this.sourcePartitions = source.partitions();
        this.thinned = source.all().stream().anyMatch(Part::thinned)
                || Token.has(
                        Token.parse(Design.tableOf(blueprint.source().createQuery()))
                                .getFirst()
                                .inside(),
                        "TTL");
        this.expires = thinned || source.all().stream().anyMatch(part -> part.expiry() > 0);
        this.firstUnexpired = source.all().stream()
                .filter(part -> part.expiry() > attempt.began() / 1_000_000)
                .map(Part::partitionId)
                .findFirst()
                .orElse("~");
        this.begunAgain = begunAgain(site.parts(blueprint.source().name()));
        this.doubtful = site.parts(attempt.before()).partitions();
        doubtful.removeIf(this::isWholeInSource);
    }

    /** The partitions for which the source gives no row, and which it does not evidently cover. */
    NavigableSet<String> uncovered() {
        NavigableSet<String> uncovered = new TreeSet<>(doubtful);
        uncovered.removeAll(history.partitions());
        boolean comparable =
                blueprint.old().partitionKey().equals(blueprint.target().table().partitionKey());
        return comparable ? uncovered : new TreeSet<>();
    }

    /** The partitions that the source covers, but perhaps only in part. */
    NavigableSet<String> suspects() {
        NavigableSet<String> suspects = new TreeSet<>(doubtful);
        NavigableSet<String> uncovered = uncovered();
        suspects.removeAll(uncovered);
        return suspects.isEmpty() || expires || !uncovered.isEmpty() || lostParts() ? suspects : new TreeSet<>();
    }

    /** Whether a suspect's drift looks like lost history: keys that are gone, or other totals at the source's far end. */
    boolean isAtStake(Drift drift) {
        boolean totals = blueprint.target().addsUp() || !blueprint.query().isRowWise();
        boolean farEnd = oldest().contains(drift.partitionId()) || begunAgain.contains(feeder(drift.partitionId()));
        return drift.stray() > 0 || (drift.changed() > 0 && (thinned || (totals && farEnd)));
    }

    /**
     * A filter on the query's output that keeps these partitions, so that ClickHouse can skip the rest of the source.
     * It keeps everything unless the source evidently covers them, since then they are judged by the whole history.
     */
    String filterFor(List<String> partitions) {
        ChTable target = blueprint.target().table();
        Map<String, String> outputs =
                Survey.describe(site.clickHouse(), blueprint.wanted().select());
        List<Part> chosen = site.parts(attempt.before()).all().stream()
                .filter(part -> partitions.contains(part.partitionId())
                        && !part.partition().startsWith("("))
                .toList();
        boolean narrows = new Parts(chosen).partitions().containsAll(partitions)
                && partitions.stream().allMatch(id -> id.matches("\\d+") && isWholeInSource(id))
                && target.columns().stream()
                        .filter(Column::inPartitionKey)
                        .allMatch(column -> column.type().equals(outputs.get(column.name())));
        return narrows
                ? "(%s) IN (%s)"
                        .formatted(
                                target.partitionKey(),
                                WriteLog.literals(chosen.stream()
                                        .map(Part::partition)
                                        .distinct()
                                        .toList()))
                : "1";
    }

    /** The source's partition that alone feeds one of the target's: the one that was traced, or else its namesake. */
    private String feeder(String partition) {
        return attempt.touched().getOrDefault(partition, partition);
    }

    /**
     * A late row brings a dropped partition back, without its history. So where the source's first blocks are gone, a
     * period is in doubt if it lies before that of the earliest block and has under half as many rows.
     */
    private static Set<String> begunAgain(Parts parts) {
        Part earliest =
                parts.all().stream().min(Comparator.comparingLong(Part::first)).orElse(null);
        if (earliest == null || earliest.first() == 1 || !earliest.partitionId().matches(PERIOD)) {
            return Set.of();
        }
        Set<String> earlier = parts.partitions().headSet(earliest.partitionId());
        earlier.removeIf(partition -> parts.rowsIn(partition) * 2 >= parts.rowsIn(earliest.partitionId()));
        return earlier;
    }

    /** The source has the partition that feeds this one, and neither its TTL nor a drop has reached that. */
    private boolean isWholeInSource(String targetPartition) {
        String partition = feeder(targetPartition);
        boolean aligned = partition.matches(PERIOD)
                || (!partition.equals("all")
                        && !expires
                        && blueprint
                                .source()
                                .partitionKey()
                                .equals(blueprint.old().partitionKey()));
        return aligned
                && sourcePartitions.contains(partition)
                && !begunAgain.contains(partition)
                && !blueprint.partitionsDiverge()
                && !thinned
                && (!expires || partition.compareTo(firstUnexpired) > 0);
    }

    /** The partitions that reach back as far as the history does: all, unless they are by time. */
    private Set<String> oldest() {
        long end = history.all().stream()
                .min(Comparator.comparingLong(Part::earliest))
                .map(Part::latest)
                .orElse(0L);
        return history.all().stream()
                .filter(part -> part.earliest() <= end)
                .map(Part::partitionId)
                .collect(Collectors.toSet());
    }

    /**
     * A table numbers its inserted blocks and its mutations, so a number that neither has was dropped. Duplicates that
     * it turned away leave gaps too, as do deletes; where those are likely, only a missing start counts.
     */
    private boolean lostParts() {
        ChTable table = blueprint.source();
        List<Blocks> mutations = site.clickHouse()
                .list(
                        """
                        SELECT arrayJoin(block_numbers.number) AS first, first AS last
                        FROM system.mutations WHERE database = %s AND table = %s
                        """.formatted(
                                        ChSql.literal(table.name().database()),
                                        ChSql.literal(table.name().table())),
                        Blocks.class);
        boolean partitioned = !table.partitionKey().isEmpty();
        if (!partitioned && !mutations.isEmpty()) {
            return false;
        }
        List<Blocks> known = new ArrayList<>(mutations);
        site.parts(table.name()).all().forEach(part -> known.add(new Blocks(part.first(), part.last())));
        known.sort(Comparator.comparingLong(Blocks::first));
        long reached = 0;
        for (Blocks blocks : known) {
            reached = blocks.first() <= reached + 1 ? Math.max(reached, blocks.last()) : reached;
        }
        boolean anyGap = partitioned && !table.engineFull().contains("non_replicated_deduplication_window");
        return reached < (anyGap ? attempt.lastBlock() : 1);
    }
}
