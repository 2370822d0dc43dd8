package io.tidemark.copy;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.clickhouse.Block;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.transfer.Rejects;
import io.tidemark.transfer.Source;
import io.tidemark.transfer.Target;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** A job's collections as the source of a verification or a retry. */
record MongoSource(Copy copy, Step step) implements Source {
    private static final Duration DELIVERY = Duration.ofSeconds(3);
    private static final long DOCUMENTS_PER_PAGE = 16_384;

    @Override
    public void scan(Consumer<Block> rows, Consumer<Reject> misfits) {
        long perPage = Math.min(DOCUMENTS_PER_PAGE, copy.throttle().largestChunk(1));
        for (SourceCollection collection : documents().collections()) {
            documents().convert(collection, collection.scan(), perPage, page -> {
                rows.accept(target().live(page.rows()));
                page.rejects().forEach(misfits);
                copy.throttle().sent(step, page.documents());
                while (!step.stopping() && copy.throttle().hold(step).isPresent()) {
                    // Asking takes its time.
                }
            });
        }
    }

    @Override
    public Instant fetch(Block keys, BiConsumer<Block, Instant> rows) {
        Instant readAt = documents().readTime();
        documents().fetch(keys, page -> rows.accept(target().live(page.rows()), readAt));
        return readAt;
    }

    @Override
    public List<Standing> judge(Block rows) {
        Set<String> unfit = new HashSet<>();
        documents().fetch(rows, page -> page.rejects().forEach(reject -> unfit.add(reject.key())));
        return IntStream.range(0, rows.rows())
                .mapToObj(rows::key)
                .map(key -> unfit.contains(Rejects.name(key)) ? Standing.FOREIGN : standing(key))
                .toList();
    }

    private Standing standing(List<String> key) {
        if (documents().layout().namesCollection() && !copy.spec().from().matches(key.getFirst())) {
            return Standing.FOREIGN;
        }
        // Bytes are not text, so a document that does not fit could be hiding behind such a key.
        return copy.spec().sourceKeeps().isPresent() && isText(key.getLast()) ? Standing.REMOVABLE : Standing.STRAY;
    }

    @Override
    public boolean isWholeKey(int rows) {
        return copy.spec().sourceKeeps().isPresent()
                || documents().layout().namesCollection()
                || !copy.spec().from().matchesSeveral();
    }

    @Override
    public void awaitDelivery() {
        Uninterruptibles.sleepUninterruptibly(DELIVERY);
    }

    /** Tries rejects again, as {@code Job.retry} asks. */
    void retry(List<Reject> rejects) {
        Instant readAt = documents().readTime();
        Set<String> found = new HashSet<>();
        Set<String> failing = new HashSet<>();
        documents()
                .find(rejects.stream().map(Rejects::keyOf).map(MongoSource::key).toList(), page -> {
                    IntStream.range(0, page.rows().rows())
                            .forEach(row -> found.add(Rejects.name(page.rows().key(row))));
                    copy.writer().insertLacking(step, page.rows(), readAt).forEach(reject -> failing.add(reject.key()));
                    page.rejects().forEach(reject -> {
                        failing.add(reject.key());
                        step.reject(reject);
                    });
                    step.save();
                });
        rejects.stream()
                .map(Reject::key)
                .filter(key -> !failing.contains(key) && (isText(key) || found.contains(key)))
                .forEach(step::resolve);
    }

    private static Documents.Key key(List<String> texts) {
        return new Documents.Key(
                texts.size() > 1 ? texts.getFirst() : "", texts.getLast().getBytes(StandardCharsets.UTF_8));
    }

    private static boolean isText(String key) {
        return !key.contains("\uFFFD");
    }

    private Documents documents() {
        return copy.documents();
    }

    private Target target() {
        return copy.target();
    }
}
