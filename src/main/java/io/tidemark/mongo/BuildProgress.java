package io.tidemark.mongo;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.bson.BsonArray;
import org.bson.BsonDocument;
import org.bson.BsonString;
import org.jspecify.annotations.Nullable;

/**
 * How far an index build is, as {@code $currentOp} tells it. Of a sharded build it is the slowest shard's, since a
 * reader waits for them all.
 *
 * @param total 0 while the stage has no counters
 * @param shards how many shards are still building; 0 if there are none
 */
public record BuildProgress(
        Stage stage, long done, long total, @Nullable String shard, int shards) {

    /** The counters start again at each. */
    public enum Stage {
        STARTING(0, "starting"),
        SCANNING(1, "scanning documents"),
        SORTING(2, "sorting index keys"),
        WRITING(3, "writing index keys"),
        DRAINING(4, "applying writes made during the build");

        public static final int STEPS = 4;

        private final int step;
        private final String label;

        Stage(int step, String label) {
            this.step = step;
            this.label = label;
        }

        public int step() {
            return step;
        }

        public String label() {
            return label;
        }
    }

    private static final Comparator<BuildProgress> BY_PROGRESS =
            Comparator.comparing(BuildProgress::stage).thenComparingDouble(BuildProgress::fraction);

    /** Empty if none of the operations builds this index. */
    static Optional<BuildProgress> parse(List<BsonDocument> operations, String namespace, SortKey key) {
        Map<String, List<BsonDocument>> byShard = operations.stream()
                .filter(operation -> builds(operation, namespace, key))
                .collect(Collectors.groupingBy(
                        operation -> text(operation, "shard"), TreeMap::new, Collectors.toList()));
        int shards = byShard.containsKey("") ? 0 : byShard.size();
        return byShard.values().stream().map(shard -> ofOneShard(shard, shards)).min(BY_PROGRESS);
    }

    /** The builder has the counters. The clients that wait for it have none, and count only while it is unseen. */
    private static BuildProgress ofOneShard(Collection<BsonDocument> operations, int shards) {
        return operations.stream()
                .map(operation -> of(operation, shards))
                .max(BY_PROGRESS)
                .orElseThrow();
    }

    private static BuildProgress of(BsonDocument operation, int shards) {
        BsonDocument counters = operation.getDocument("progress", null);
        return new BuildProgress(
                stageOf(text(operation, "msg"), counters != null),
                counters == null ? 0 : counters.getNumber("done").longValue(),
                counters == null ? 0 : counters.getNumber("total").longValue(),
                shards == 0 ? null : text(operation, "shard"),
                shards);
    }

    private static Stage stageOf(String message, boolean counting) {
        if (message.contains("scanning collection")) {
            // The label outlives the scan, without counters, for as long as the keys are sorted.
            return counting ? Stage.SCANNING : Stage.SORTING;
        }
        if (message.contains("inserting keys")) {
            return Stage.WRITING;
        }
        return message.contains("draining writes") ? Stage.DRAINING : Stage.STARTING;
    }

    private static boolean builds(BsonDocument operation, String namespace, SortKey key) {
        BsonDocument command = operation.getDocument("command", new BsonDocument());
        // A secondary's builder has no $db, and a client's ns may be that of the command.
        String database = command.containsKey("$db")
                ? text(command, "$db")
                : text(operation, "ns").replaceFirst("(?s)\\..*", "");
        return namespace.equals(database + "." + text(command, "createIndexes"))
                && command.getArray("indexes", new BsonArray()).stream()
                        .anyMatch(index -> key.is(index.asDocument().getDocument("key", new BsonDocument())));
    }

    private static String text(BsonDocument document, String field) {
        return document.get(field) instanceof BsonString text ? text.getValue() : "";
    }

    /** Of this stage, from 0 to 1. The total is the server's estimate, which writes can overtake. */
    public double fraction() {
        return total == 0 ? 0 : Math.min(1, (double) done / total);
    }

    /**
     * This reading, unless it only seems to be behind the one before: a builder drops its counters at the end of a
     * stage, drains in several rounds, and is gone before its client is. An earlier stage is a real restart.
     */
    BuildProgress after(BuildProgress previous) {
        boolean seemsBehind = stage == Stage.STARTING
                || (stage == previous.stage && (total == 0 || fraction() < previous.fraction()));
        return seemsBehind ? new BuildProgress(previous.stage, previous.done, previous.total, shard, shards) : this;
    }
}
