package io.tidemark.copy;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Iterators;
import io.tidemark.base.Ahead;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.copy.Pages.Page;
import io.tidemark.mongo.Position;
import io.tidemark.mongo.SortKey;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.run.Activity;
import io.tidemark.run.Outcome;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.transfer.ChunkSize;
import io.tidemark.transfer.SpareBlocks;
import io.tidemark.transfer.Writer;
import java.time.Instant;
import java.util.Iterator;
import java.util.Optional;
import java.util.function.Supplier;

/** Takes steps on chunks. Thread-safe. */
final class Loader {
    private static final int ROWS_PER_BLOCK = 400_000;

    private final Copy copy;
    private final Documents source;
    private final Writer writer;
    private final Throttle throttle;
    private final ChunkSize size;
    private final SpareBlocks blocks;

    Loader(Copy copy) {
        this.copy = copy;
        source = copy.documents();
        writer = copy.writer();
        throttle = copy.throttle();
        size = copy.spec().pace().chunkSize(throttle);
        blocks = new SpareBlocks(source.layout().target(), size);
    }

    Outcome step(Step step) {
        Chunk chunk = step.cursor(Chunk.class).orElseThrow();
        return throttle.hold(step).orElseGet(() -> {
            step.report(Activity.of("copying", copy.describe("copying")));
            return chunk.route().onePass()
                    ? size.withMemory(() -> copyInOnePass(chunk, step))
                    : blocks.lend(block -> copyBlock(chunk, block, step));
        });
    }

    private Outcome copyBlock(Chunk chunk, Block block, Step step) {
        Chunk.Route route = chunk.route();
        SourceCollection collection = source.collection(route.collection());
        Stopwatch reading = Stopwatch.createStarted();
        Instant readAt = source.readTime();
        long documents = size.rows();
        int batchSize = (int) Math.min(route.batchSize(), documents + 1);
        Page page;
        try (Pages pages = source.pages(
                collection, collection.read(route.key(), chunk.toRead(), route.index(), batchSize), route.key())) {
            page = pages.next(block, documents, size.bytes());
        }
        size.took(page.documents(), page.rows().bytes(), reading.elapsed());
        Position until = Optional.ofNullable(page.following())
                .flatMap(route.key()::positionOf)
                .orElse(null);

        step.advance(chunk.sending(until));
        int delivered = deliver(page, readAt, chunk.hadRows(), step);
        step.count(Math.max(0, delivered - chunk.counted()));
        throttle.sent(step, page.documents());
        Chunk rest = chunk.sent(until, delivered);
        if (rest == null || rest.inDoubt() == null) {
            writer.finish(step);
        }
        if (rest == null) {
            return Outcome.DONE;
        }
        step.advance(rest);
        return Outcome.MORE;
    }

    /** The server reads, a thread converts and this one inserts, all at once. */
    private Outcome copyInOnePass(Chunk chunk, Step step) {
        SourceCollection collection = source.collection(chunk.route().collection());
        Instant readAt = source.readTime();
        long bytes = size.bytes() / 2;
        Supplier<Block> half = () -> source.layout().target().newBlock().expecting(bytes);
        Iterator<Block> halves = Iterators.cycle(half.get(), half.get());
        long delivered = 0;
        long rejected = 0;
        step.advance(chunk.interruptedAfter(0));
        try (Pages pages =
                        source.pages(collection, collection.scan(chunk.route().batchSize()), SortKey.ID);
                Ahead<Page> ahead =
                        new Ahead<>(() -> pages.next(halves.next(), ROWS_PER_BLOCK, bytes), page -> !page.isLast())) {
            while (true) {
                Page page = ahead.next();
                int rows = deliver(page, readAt, chunk.hadRows(), step);
                delivered += rows;
                rejected += page.documents() - rows;
                step.count(rows);
                step.advance(chunk.interruptedAfter(delivered));
                if (page.isLast()) {
                    writer.finish(step);
                    return Outcome.DONE;
                }
                Optional<Outcome> hold = throttle.hold(step);
                if (hold.isPresent()
                        || step.stopping()
                        || rejected > copy.spec().pace().maxRejects()) {
                    return hold.orElse(Outcome.MORE);
                }
                step.save();
            }
        }
    }

    private int deliver(Page page, Instant readAt, boolean hadRows, Step step) {
        try {
            int refused = writer.insert(step, page.rows(), readAt, hadRows).size();
            page.rejects().forEach(step::reject);
            return page.rows().rows() - refused;
        } catch (Fault fault) {
            if (fault.nature() == Fault.Nature.TOO_BIG) {
                size.halve(page.documents());
            }
            throw fault;
        }
    }
}
