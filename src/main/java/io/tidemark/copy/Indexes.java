package io.tidemark.copy;

import io.tidemark.base.Fault;
import io.tidemark.mongo.IndexBuild;
import io.tidemark.mongo.SortKey;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.mongo.SourceIndex;
import io.tidemark.mongo.SourceIndex.State;
import io.tidemark.run.Step;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The indexes that a copy needs, one on each of its collections. */
public final class Indexes {
    /** The name of the errand that runs {@link #build}. */
    public static final String ERRAND = "index build";

    /** One index. While it is building, {@code build} says how far it is. */
    public record Entry(
            String collection,
            String index,
            State state,
            @Nullable IndexWait build) {}

    private final List<SourceIndex> indexes;

    Indexes(List<SourceCollection> collections, SortKey key) {
        indexes = collections.stream()
                .map(collection -> new SourceIndex(collection, key))
                .toList();
    }

    /** Changes nothing. */
    public List<Entry> list() {
        return IntStream.range(0, indexes.size()).mapToObj(this::entry).toList();
    }

    /** Builds the missing ones, one at a time, and waits for those in flight. Returns when all are ready. */
    public List<Entry> build(Step step) {
        for (int i = 0; i < indexes.size(); i++) {
            if (!IndexWait.until(indexes.get(i), i + 1, indexes.size(), step, Mapper.MAPPING)) {
                throw Fault.passing("stopped waiting for an index; MongoDB goes on building it");
            }
        }
        return list();
    }

    private Entry entry(int i) {
        SourceIndex index = indexes.get(i);
        State state = index.state();
        return new Entry(
                index.collection().name(),
                index.key().toString(),
                state,
                state == State.BUILDING
                        ? IndexWait.of(index, i + 1, indexes.size(), new IndexBuild(index).read(), Duration.ZERO)
                        : null);
    }
}
