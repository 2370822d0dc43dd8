package io.tidemark.copy;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.mongo.Mongo;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Probes;
import io.tidemark.run.Throttle;
import io.tidemark.transfer.Rejects;
import io.tidemark.transfer.SummingViews;
import io.tidemark.transfer.Target;
import io.tidemark.transfer.Writer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** A copy job that has been checked against the live schemas. */
record Copy(CopySpec spec, ClickHouse clickHouse, Documents documents, Writer writer, Throttle throttle) {
    private static final int TWIN_SAMPLE = 200;

    static Copy resolve(String job, CopySpec spec, Mongo mongo, ClickHouse clickHouse, RedisStore redis) {
        List<SourceCollection> collections = spec.from().find(mongo);
        Layout layout = Layout.resolve(spec, collections, clickHouse);
        Documents documents = new Documents(mongo, spec.from().database(), collections, layout);
        List<Throttle.Probe> probes = List.of(
                Probes.mongo(mongo, spec.maxReplicaLag()),
                Probes.parts(clickHouse, layout.target().table(), spec.maxParts()));
        return new Copy(
                spec,
                clickHouse,
                documents,
                new Writer(clickHouse, job, layout.target(), documents::sharedKeys),
                new Throttle(redis, spec.maxRate(), probes));
    }

    Target target() {
        return documents.layout().target();
    }

    SummingViews views() {
        return SummingViews.on(clickHouse, target().table());
    }

    /** Only a Replacing table is sent a row that it has. */
    boolean wouldCountTwice() {
        return target().isReplacing() && !views().views().isEmpty();
    }

    String describe(String verb) {
        return verb + " " + spec.from() + " to " + target().name() + throttle.caveats();
    }

    Mapper mapper() {
        return new Mapper(spec, documents.collections(), target(), !wouldCountTwice());
    }

    /** Refuses what is wrong only before a run's first write, and returns whether the target has rows already. */
    boolean checkStart() {
        if (target().isReplacing()
                || (documents.collections().size() > 1 && !documents.layout().namesCollection())) {
            refuseTwins();
        }
        boolean hasRows = target().hasRows();
        if (hasRows && target().isReplacing()) {
            views().guard(spec.rebuildViews());
        }
        return hasRows;
    }

    /** Looks, in a sample, for documents that the target would merge, or that look alike when read back from it. */
    private void refuseTwins() {
        Block keys = target().newKeys();
        List<SourceCollection> some = Sample.some(documents.collections());
        for (SourceCollection collection : some) {
            documents.convert(
                    collection,
                    collection.sample(TWIN_SAMPLE / some.size()),
                    TWIN_SAMPLE,
                    page -> IntStream.range(0, page.rows().rows()).forEach(row -> keys.add(page.rows(), row)));
        }
        Set<List<Long>> seen = new HashSet<>();
        documents.fetch(keys, page -> {
            for (int row = 0; row < page.rows().rows(); row++) {
                if (!seen.add(identity(page.rows(), row))) {
                    throw new Refusal("two documents have the _id %s, and %s could not tell them apart; %s"
                            .formatted(Rejects.name(page.rows().key(row)), target().name(), remedyForTwins()));
                }
            }
        });
    }

    private List<Long> identity(Block rows, int row) {
        return IntStream.range(0, rows.fields().size())
                .filter(i -> rows.fields().get(i).isComparable())
                .filter(i -> !target().isReplacing()
                        || target().table()
                                .column(rows.fields().get(i).name())
                                .orElseThrow()
                                .inSortingKey())
                .mapToObj(i -> rows.column(i).hash(row))
                .toList();
    }

    private String remedyForTwins() {
        return target().isReplacing()
                ? "fill a plain MergeTree table, or have a column _collection in its ORDER BY"
                : "add a column _collection, which gets the collection's name";
    }
}
