package io.tidemark.sync;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import com.google.common.collect.Range;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.Field;
import io.tidemark.run.Outcome;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.transfer.ChunkSize;
import io.tidemark.transfer.Delivered;
import io.tidemark.transfer.Hashes;
import io.tidemark.transfer.Merging;
import io.tidemark.transfer.Pace;
import io.tidemark.transfer.Rejects;
import io.tidemark.transfer.RowReader;
import io.tidemark.transfer.SpareBlocks;
import io.tidemark.transfer.Target;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Makes the target hold, under given keys, what the source holds now. It writes only what differs, so whatever is
 * repeated after a crash, a lost reply or a needless event costs a look and changes nothing.
 */
final class Mirror {
    /** Keys are held as texts, and sent to both stores in a statement. */
    private static final long MOST_KEYS = 50_000;

    /** Of a block, at most: as it was read, the rows of it that differ, and those that a deletion mark hides. */
    private static final int COPIES = 3;

    private static final int MOST_RECHECKS = 3;
    static final int RETRY_LANE = SyncSpec.MOST_SHARDS + 1;
    /** The class of errors that a value causes: a key that is no number, or a division by zero in an expression. */
    private static final String DATA_EXCEPTION = "22";

    /** {@code keys} are all that were asked for, in the target's types; the block may have more columns. */
    private record Reading(Block rows, Block keys, Optional<Range<Long>> span, RowReader.Read read) {}

    private final Sync sync;
    private final Target target;
    private final Pace pace;
    private final RowReader reader;
    private final Merging merging;
    private final SourceKeys sourceKeys;
    private final Backfills backfills;
    private final StaleViews views;
    private final ChunkSize size;
    private final SpareBlocks blocks;

    Mirror(Sync sync) {
        this.sync = sync;
        target = sync.target();
        pace = sync.spec().pace();
        reader = new RowReader(sync.mapping());
        merging = new Merging(sync.mapping());
        sourceKeys = new SourceKeys(sync.mapping());
        backfills = new Backfills(sync);
        views = new StaleViews(sync);
        size = new ChunkSize(
                pace.chunkTime(),
                pace.parallelism() * COPIES,
                Math.min(MOST_KEYS, sync.throttle().largestChunk(pace.parallelism())));
        blocks = new SpareBlocks(target, size);
    }

    Sync sync() {
        return sync;
    }

    long chunkRows() {
        return size.rows();
    }

    /**
     * The caller must own these keys against the job's other units.
     *
     * @return empty once the target is right and the rejects are stored; otherwise what the step should return
     */
    Optional<Outcome> copy(Step step, List<List<String>> keys, int lane) {
        return new Delivery(step, lane, false).deliver(keys);
    }

    /** As {@link #copy}, for keys that were just delivered: values that cannot be compared are taken to be there. */
    Optional<Outcome> copyAgain(Step step, List<List<String>> keys, int lane) {
        return new Delivery(step, lane, true).deliver(keys);
    }

    /** Runs beside the job's units, so it looks again after each write, in case it has overwritten a newer one. */
    void retry(Step step, List<List<String>> keys) {
        for (int look = 0; look <= MOST_RECHECKS; look++) {
            Delivery delivery = new Delivery(step, RETRY_LANE, look > 0);
            delivery.deliver(keys).ifPresent(instead -> {
                throw Fault.passing(instead instanceof Outcome.Hold hold ? hold.reason() : "the retry was stopped");
            });
            delivery.rejects.forEach(step::reject);
            if (delivery.written == 0) {
                return;
            }
        }
    }

    private final class Delivery {
        private final Step step;
        private final int lane;
        private final boolean recheck;
        private final List<Reject> rejects = new ArrayList<>();
        private boolean besideBackfill;
        /** The writer takes its last insert to be in doubt until the step is saved. */
        private boolean unsaved;

        private long written;
        private int unreadable;

        Delivery(Step step, int lane, boolean recheck) {
            this.step = step;
            this.lane = lane;
            this.recheck = recheck;
        }

        Optional<Outcome> deliver(List<List<String>> keys) {
            Delivered.record(
                    step, sync.job(), lane, sync.postgres(), target, sync.spec().removesDeleted());
            List<String> copying = backfills.copying();
            besideBackfill = !copying.isEmpty();
            Optional<Outcome> hold = backfills.awaitChunks(step, copying);
            if (hold.isPresent()) {
                return hold;
            }
            sync.writer().settle(step);
            for (int done = 0; done < keys.size(); ) {
                if (step.stopping()) {
                    return Optional.of(Outcome.MORE);
                }
                int left = keys.size() - done;
                int count = left <= size.rows() * 3 / 2 ? left : (int) size.rows();
                copyOrSplit(keys.subList(done, done + count));
                done += count;
            }
            // One that began meanwhile may have sent the same rows, and a plain table keeps both.
            return target.isReplacing() ? Optional.empty() : backfills.awaitChunks(step, backfills.copying());
        }

        private void copyOrSplit(List<List<String>> keys) {
            if (unsaved) {
                step.save();
                unsaved = false;
            }
            int fitting = blocks.lend(rows -> tryCopy(keys, rows));
            if (fitting < keys.size()) {
                Lists.partition(keys, fitting).forEach(this::copyOrSplit);
            }
        }

        /** Returns the number of keys if they are done, and otherwise how many to try at once. */
        private int tryCopy(List<List<String>> keys, Block rows) {
            Stopwatch time = Stopwatch.createStarted();
            int half = (keys.size() + 1) / 2;
            try {
                Reading reading = read(keys, rows);
                if (reading.read().complete()) {
                    write(reading, keys);
                    size.took(keys.size(), reading.rows().bytes(), time.elapsed());
                    if (!recheck) {
                        sync.throttle().sent(step, keys.size());
                    }
                    return keys.size();
                }
                if (keys.size() == 1) {
                    return setAside(
                            keys.getFirst(), "the rows of this key take more than " + (size.bytes() >> 20) + " MB");
                }
                size.halve(Math.min(keys.size(), reading.rows().rows()));
                return (int) Math.min(half, size.rows());
            } catch (Fault fault) {
                if (fault.nature() == Fault.Nature.TOO_BIG && keys.size() > 1) {
                    size.halve(keys.size());
                    sync.writer().settle(step);
                    return half;
                }
                if (fault.code().length() != 5
                        || !fault.code().startsWith(DATA_EXCEPTION)
                        || unreadable > pace.maxRejects()) {
                    throw fault;
                }
                return keys.size() == 1 ? setAside(keys.getFirst(), String.valueOf(fault.getMessage())) : half;
            }
        }

        private int setAside(List<String> key, String cause) {
            unreadable++;
            store(List.of(Rejects.of(key, "", cause)));
            return 1;
        }

        private Reading read(List<List<String>> keys, Block rows) {
            SourceKeys.Condition wanted = sourceKeys.condition(keys);
            return sync.postgres().transaction(pace.timeout(), session -> {
                Walk.byIndex(session);
                RowReader.Read read = reader.read(
                        session, wanted.sql() + " AND " + sync.spec().scope().condition(), rows, size.bytes());
                boolean allFound =
                        !read.complete() || (rows.rows() == keys.size() && !Hashes.repeat(rows.rows(), rows::keyHash));
                return new Reading(rows, allFound ? rows : sourceKeys.asBlock(session, keys), wanted.span(), read);
            });
        }

        private void write(Reading reading, List<List<String>> keys) {
            merging.refuseIn(reading.rows());
            Instant readAt = reading.read().at();
            Difference difference = Difference.of(
                    target,
                    reading.rows(),
                    isNew(reading) ? target.newKeys() : reading.keys(),
                    recheck,
                    orphans -> Orphans.leaving(step, sync, orphans, false));
            views.beforeResending(step, difference.outdated(), lane);
            sync.writer().remove(step, difference.leaving(), readAt);
            List<Reject> refused = insert(difference.arriving(), readAt);
            if (besideBackfill) {
                // The backfill may yet come to these rows, and send them again.
                views.mayBeResent(step, difference.arriving(), lane);
            }
            int rows = difference.arriving().rows() - refused.size() + difference.removed();
            written += rows;
            step.count(rows);
            if (step.hasRejects()) {
                keys.forEach(key -> step.resolve(Rejects.name(key)));
                for (int row = 0; row < reading.keys().rows(); row++) {
                    step.resolve(Rejects.name(reader.keyOf(reading.keys(), row)));
                }
            }
            store(Stream.concat(reading.read().rejects().stream(), refused.stream())
                    .toList());
        }

        /** Whether the target has no key in the span. That holds for most of a backfill, and costs less to ask than each key. */
        private boolean isNew(Reading reading) {
            Field key = target.key().getFirst();
            return key.type().name().matches("U?Int\\d+")
                    && reading.span()
                            .map(span -> "SELECT 1 FROM %s WHERE %s BETWEEN %d AND %d LIMIT 1"
                                    .formatted(
                                            target.name().sql(),
                                            ChSql.name(key.name()),
                                            span.lowerEndpoint(),
                                            span.upperEndpoint()))
                            .filter(sql -> sync.clickHouse()
                                    .list(target.statement(sql), Object.class)
                                    .isEmpty())
                            .isPresent();
        }

        /** Before the events are acknowledged, so that no crash can lose both. */
        private void store(List<Reject> refused) {
            rejects.addAll(refused);
            refused.forEach(step::reject);
            unsaved = refused.isEmpty() && !step.hasRejects();
            if (!unsaved) {
                step.save();
            }
        }

        private List<Reject> insert(Block rows, Instant readAt) {
            if (rows.isEmpty()) {
                return List.of();
            }
            List<Reject> refused = sync.writer().insert(step, rows, readAt, false);
            if (refused.isEmpty() && Difference.marksMayHide(target)) {
                Block hidden = Difference.of(target, rows, rows, true, _ -> target.newKeys())
                        .absent()
                        .get();
                if (!hidden.isEmpty()) {
                    sync.writer().delete(step, hidden, readAt);
                    return sync.writer().insert(step, hidden, readAt, false);
                }
            }
            return refused;
        }
    }
}
