package io.tidemark.transfer;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.Vector;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Postgres;
import io.tidemark.run.Outcome;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.run.Throttle;
import io.tidemark.transfer.KeyRanges.Range;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** A PostgreSQL table as the source of a verification or a retry. */
public final class PgSource implements Source {
    private static final Logger LOG = Logger.getLogger(PgSource.class);
    private static final Duration LONGEST_LAG = Duration.ofMinutes(2);
    private static final int MOST_RESENDS = 3;
    private static final Duration TIMEOUT = Duration.ofMinutes(10);
    private static final Duration DELIVERY = Duration.ofSeconds(3);
    private static final int READERS = 2;
    private static final long ROWS_PER_CHUNK = 250_000;
    private static final int BYTES_PER_SCAN = 1 << 20;
    private static final int BYTES_PER_FETCH = 16 << 20;

    /**
     * For each row of the target: whether the source has its key within the scope, and at all; and whether the values
     * that the target holds meet {@code where} and are recent, either of which is NULL if it lacks a column for that.
     */
    private static final String JUDGE = """
            SELECT EXISTS (SELECT FROM %1$s WHERE (%2$s) = (%3$s) AND %4$s), EXISTS (SELECT FROM %1$s WHERE (%2$s) = (%3$s)),
                   (SELECT %5$s FROM %7$s), (SELECT %6$s FROM %7$s)
            FROM unnest(%8$s) WITH ORDINALITY tidemark_row (%9$s, tidemark_place) ORDER BY tidemark_place
            """;

    /** The answers of {@link #JUDGE}, in its order. */
    public record Facts(
            boolean delivered,
            boolean exists,
            @Nullable Boolean meetsWhere,
            @Nullable Boolean recent) {}

    private final Postgres postgres;
    private final Mapping mapping;
    private final Scope scope;
    private final Step step;
    private final Throttle throttle;
    private final RowReader reader;
    private final KeyRanges ranges;

    public PgSource(Postgres postgres, Mapping mapping, Scope scope, Step step, Throttle throttle) {
        this.postgres = postgres;
        this.mapping = mapping;
        this.scope = scope;
        this.step = step;
        this.throttle = throttle;
        reader = new RowReader(mapping);
        ranges = new KeyRanges(mapping);
    }

    @Override
    public void scan(Consumer<Block> rows, Consumer<Reject> misfits) {
        keyless().ifPresent(misfits);
        AtomicReference<Optional<Range>> rest = new AtomicReference<>(Optional.of(Range.ALL));
        Together.run(Collections.nCopies(READERS, () -> {
            Block block = mapping.target().newBlock();
            for (Optional<Range> chunk = cut(rest); chunk.isPresent(); chunk = cut(rest)) {
                stream(ranges.condition(chunk.get()), block, BYTES_PER_SCAN, misfits, (full, _) -> {
                    throttle.sent(step, full.rows());
                    rows.accept(full);
                });
            }
        }));
    }

    /** Takes the next chunk off what is left, once the throttle lets it. */
    private synchronized Optional<Range> cut(AtomicReference<Optional<Range>> rest) {
        while (!step.stopping() && throttle.hold(step).isPresent()) {
            // Asking takes its time.
        }
        Optional<Range> left = Objects.requireNonNull(rest.getAndSet(Optional.empty()));
        long rows = Math.min(ROWS_PER_CHUNK, throttle.largestChunk(READERS));
        return left.map(range -> {
            Optional<List<String>> end = postgres.transaction(TIMEOUT, session -> ranges.keyAt(session, range, rows));
            rest.set(end.map(range::beyond));
            return end.map(range::upTo).orElse(range);
        });
    }

    @Override
    public Instant fetch(Block keys, BiConsumer<Block, Instant> rows) {
        awaitReplay();
        return stream(reader.hasKeyOf(keys), mapping.target().newBlock(), BYTES_PER_FETCH, _ -> {}, rows);
    }

    @Override
    public void send(Block keys, BiConsumer<Block, Instant> insert, BiConsumer<Block, Instant> delete) {
        send(keys, insert, delete, MOST_RESENDS);
    }

    private void send(Block keys, BiConsumer<Block, Instant> insert, BiConsumer<Block, Instant> delete, int rounds) {
        Prints sent = new Prints(mapping.target().fields());
        fetch(keys, insert.andThen((rows, _) -> sent.add(rows)));
        resendOvertaken(keys, sent, insert, delete, rounds);
    }

    /**
     * A sync may deliver a change between a read and its insert, and no event would undo that insert. So the rows are
     * read again once they have landed: a change that this does not show, the sync delivers afterwards.
     */
    private void resendOvertaken(
            Block keys, Prints sent, BiConsumer<Block, Instant> insert, BiConsumer<Block, Instant> delete, int rounds) {
        List<Delivered> syncs = Delivered.to(step, mapping.target());
        if (syncs.isEmpty() || keys.isEmpty()) {
            return;
        }
        boolean removes = syncs.stream().anyMatch(Delivered::removes);
        Prints now = new Prints(mapping.target().fields());
        Instant readAt = fetch(keys, (rows, _) -> now.add(rows));
        Block overtaken = keys.keys(row -> {
            Prints.Print before = sent.of(keys.keyHash(row));
            Prints.Print after = now.of(keys.keyHash(row));
            return !before.isEmpty() && !before.isSameAs(after) && (removes || !after.isEmpty());
        });
        if (!overtaken.isEmpty()) {
            delete.accept(overtaken, readAt);
            // A row that never rests is left to the sync, which its next change calls in.
            if (rounds > 1) {
                send(overtaken, insert, delete, rounds - 1);
            } else {
                fetch(overtaken, insert);
            }
        }
    }

    /** A standby that is behind a sync would show rows that the sync has already replaced or removed. */
    private void awaitReplay() {
        Instant deadline = Instant.now().plus(LONGEST_LAG);
        while (Delivered.awaitReplay(step, postgres, mapping.target()).orElse(null) instanceof Outcome.Hold hold) {
            if (step.stopping() || Instant.now().isAfter(deadline)) {
                throw Fault.passing(hold.reason());
            }
            LOG.infof("waiting: %s", hold.reason());
        }
    }

    /** Stages the reject for rows that have no key, unless it was waived, or closes it if there are none. */
    public void setAsideKeyless() {
        keyless()
                .filter(reject -> step.waived(List.of(reject.key())).isEmpty())
                .ifPresentOrElse(step::reject, () -> step.resolve(Rejects.KEYLESS));
    }

    /** Looks again for rows that have no key, if their reject is among these, and returns the others. */
    public List<Reject> retryKeyless(List<Reject> rejects) {
        List<Reject> keyed = rejects.stream()
                .filter(reject -> !Rejects.keyOf(reject).isEmpty())
                .toList();
        if (keyed.size() < rejects.size()) {
            setAsideKeyless();
        }
        return keyed;
    }

    private Optional<Reject> keyless() {
        return postgres.transaction(TIMEOUT, session -> mapping.keyless(session, scope.condition()));
    }

    /** Tries rejects again, as {@code Job.retry} asks. */
    public void retry(Writer writer, List<Reject> rejects) {
        Block rows = mapping.target().newBlock();
        String wanted = reader.hasKey(rejects.stream().map(Rejects::keyOf).toList()) + " AND " + scope.condition();
        awaitReplay();
        RowReader.Read read =
                postgres.transaction(TIMEOUT, session -> reader.read(session, wanted, rows, RowReader.LARGEST_ROW));
        if (read.complete()) {
            BiConsumer<Block, Instant> insert = (block, at) -> {
                writer.insertLacking(step, block, at);
                step.save();
            };
            insert.accept(rows, read.at());
            Prints sent = new Prints(mapping.target().fields());
            sent.add(mapping.target().live(rows));
            resendOvertaken(rows.keys(), sent, insert, (keys, at) -> writer.delete(step, keys, at), MOST_RESENDS);
            read.rejects().forEach(step::reject);
            rejects.forEach(reject -> step.resolve(reject.key()));
            step.save();
        } else if (rejects.size() > 1) {
            retry(writer, rejects.subList(0, rejects.size() / 2));
            retry(writer, rejects.subList(rejects.size() / 2, rejects.size()));
        }
    }

    private Instant stream(
            String condition, Block block, long bytes, Consumer<Reject> misfits, BiConsumer<Block, Instant> rows) {
        block.clear();
        Instant readAt = postgres.transaction(TIMEOUT, session -> {
            Instant at = RowReader.prepare(session);
            reader.stream(session, condition + " AND " + scope.condition(), block, misfits, () -> {
                if (block.bytes() >= bytes) {
                    rows.accept(mapping.target().live(block), at);
                    block.clear();
                }
                return true;
            });
            return at;
        });
        rows.accept(mapping.target().live(block), readAt);
        return readAt;
    }

    @Override
    public List<Standing> judge(Block rows) {
        return examine(rows).stream().map(this::standing).toList();
    }

    /** What the source says of each of these rows of the target. */
    public List<Facts> examine(Block rows) {
        String where = scope.where().map(PgSql::expression).orElse("true");
        String recent = scope.recent();
        List<Integer> sent =
                new ArrayList<>(IntStream.range(0, mapping.key().size()).boxed().toList());
        String key = sent.stream().map(this::value).collect(Collectors.joining(", "));
        List<String> shadow = new ArrayList<>();
        for (PgTable.Column column : mapping.source().columns()) {
            if ((where + recent)
                    .toLowerCase(Locale.ROOT)
                    .contains(column.name().toLowerCase(Locale.ROOT).replace("\"", "\"\""))) {
                Optional<Integer> holder = IntStream.range(0, mapping.columns().size())
                        .filter(i -> mapping.columns().get(i).origin().equals(Optional.of(column)))
                        .boxed()
                        .findFirst();
                holder.filter(i -> !sent.contains(i)).ifPresent(sent::add);
                // A null row's field has the column's type, without tripping a domain's NOT NULL.
                String unknown = "(NULL::" + mapping.source().sql() + ")." + PgSql.name(column.name());
                shadow.add(holder.map(this::value).orElse(unknown) + " AS " + PgSql.name(column.name()));
            }
        }
        String sql = JUDGE.formatted(
                mapping.source().sql(),
                mapping.keyList(),
                key,
                scope.condition(),
                where,
                recent,
                "(SELECT " + String.join(", ", shadow) + ") "
                        + PgSql.name(mapping.source().name()),
                sent.stream().map(i -> texts(rows, i)).collect(Collectors.joining(", ")),
                sent.stream().map(i -> "tidemark_" + i).collect(Collectors.joining(", ")));
        return postgres.transaction(TIMEOUT, session -> {
            RowReader.prepare(session);
            return session.list(
                    sql,
                    row -> new Facts(
                            row.getBoolean(1),
                            row.getBoolean(2),
                            row.getObject(3, Boolean.class),
                            row.getObject(4, Boolean.class)));
        });
    }

    private Standing standing(Facts row) {
        boolean outside = Boolean.FALSE.equals(row.meetsWhere()) || Boolean.FALSE.equals(row.recent());
        // The source has the row outside the scope, and nothing shows that the target's copy was ever inside.
        boolean elsewhere = row.exists() && (row.meetsWhere() == null || row.recent() == null);
        if (row.delivered() || outside || elsewhere) {
            return Standing.FOREIGN;
        }
        return scope.keeps().isPresent() && row.recent() != null ? Standing.REMOVABLE : Standing.STRAY;
    }

    private String value(int column) {
        return "tidemark_" + column
                + RowReader.cast(mapping.columns().get(column).type());
    }

    private String texts(Block rows, int column) {
        List<@Nullable String> texts = new ArrayList<>();
        Vector fallback = rows.fields().get(column).fallback();
        for (int row = 0; row < rows.rows(); row++) {
            // A default that equals the value may stand for a NULL, which is what a condition tests for.
            boolean wasNull =
                    fallback != null && fallback.hash(0) == rows.column(column).hash(row);
            texts.add(wasNull ? null : reader.literalText(column, rows.column(column), row));
        }
        return RowReader.array(texts);
    }

    @Override
    public boolean isWholeKey(int rows) {
        boolean partOfPrimaryKey = mapping.key().stream()
                .anyMatch(column -> mapping.source().primaryKey().contains(column.name()));
        boolean keepsAll = scope.where().isEmpty()
                && scope.since().isEmpty()
                && scope.keeps().filter(keeps -> keeps.span().isEmpty()).isPresent();
        return keepsAll || (rows == 1 && partOfPrimaryKey);
    }

    @Override
    public void awaitDelivery() {
        Uninterruptibles.sleepUninterruptibly(DELIVERY);
    }
}
