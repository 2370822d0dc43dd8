package io.tidemark.copy;

import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.mongo.Mongo;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.redis.RedisStore;
import io.tidemark.run.Probes;
import io.tidemark.run.Throttle;
import io.tidemark.transfer.SummingViews;
import io.tidemark.transfer.Target;
import io.tidemark.transfer.Writer;
import java.util.List;

/** A copy job that has been checked against the live schemas. */
record Copy(CopySpec spec, ClickHouse clickHouse, Documents documents, Writer writer, Throttle throttle) {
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
        new Twins(documents).refuseInSample();
        boolean hasRows = target().hasRows();
        if (hasRows && target().isReplacing()) {
            views().guard(spec.rebuildViews());
        }
        return hasRows;
    }
}
