package io.tidemark.transfer;

import com.clickhouse.data.ClickHouseFormat;
import io.tidemark.base.Fault;
import io.tidemark.clickhouse.Block;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.Field;
import io.tidemark.clickhouse.Statement;
import io.tidemark.run.Notes;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import java.util.stream.LongStream;

/**
 * Inserts each row once, whatever crashes or is lost. An owner that finds an earlier {@link Permit} waits for its end,
 * and from then on sends only what the target lacks.
 */
public final class Writer {
    /** A constraint is violated, or a JSON column cannot parse its text. Either stops a block before it is written. */
    private static final Set<String> BAD_ROW = Set.of("469", "117");

    /** Past this, what ClickHouse refuses in one block is the table's fault and not a few rows'. */
    private static final int MOST_REFUSED = 1_000;

    /** Checking takes memory beyond the block's own, so it goes by slices, and only two blocks at a time. */
    private static final long SLICE_BYTES = 12 << 20;

    private static final Semaphore CHECKING = new Semaphore(2, true);

    private final ClickHouse clickHouse;
    private final String job;
    private final Target target;
    private final Function<Block, Set<Long>> sharedKeys;
    /** By unit, the latest permit whose insert is known to have ended. */
    private final Map<String, Permit> ended = new ConcurrentHashMap<>();

    public Writer(ClickHouse clickHouse, String job, Target target) {
        this(clickHouse, job, target, _ -> Set.of());
    }

    /**
     * For a source that cannot keep the rows that share a key in one block.
     *
     * @param sharedKeys tells which keys of a block more than one source row has, by their hashes
     */
    public Writer(ClickHouse clickHouse, String job, Target target, Function<Block, Set<Long>> sharedKeys) {
        this.sharedKeys = sharedKeys;
        this.clickHouse = clickHouse;
        this.job = job;
        this.target = target;
    }

    /**
     * Delivers the rows. This saves the step before it sends: stage the new cursor and the count only afterwards, and
     * before any other save. All rows that share a key must be in one block.
     *
     * @param readAt the time of the source's snapshot, which is the rows' version unless the source gives one
     * @param hadRows whether the target may hold some of these keys from elsewhere. If so a plain table gets only the
     *     rows that it lacks, and in a Replacing table the new rows replace the old
     * @return the rows that ClickHouse itself refused, which are staged as rejects
     */
    public List<Reject> insert(Step step, Block rows, Instant readAt, boolean hadRows) {
        boolean replace = hadRows && target.isReplacing();
        return insert(step, rows, readAt, replace, hadRows && !replace);
    }

    /** As {@link #insert} into a target that has rows, but a row that a Replacing table has as it is stays unsent. */
    public List<Reject> insertLacking(Step step, Block rows, Instant readAt) {
        List<Reject> refused = insert(step, rows, readAt, target.isReplacing(), true);
        finish(step);
        return refused;
    }

    private List<Reject> insert(Step step, Block rows, Instant readAt, boolean replace, boolean check) {
        Optional<Permit> earlier = awaitEarlier(step);
        List<Reject> refused = new ArrayList<>();
        if (earlier.isPresent() || check) {
            CHECKING.acquireUninterruptibly();
            try {
                Slices.of(rows, SLICE_BYTES, slice -> sendOrReject(step, lacking(slice, replace), readAt, refused));
            } finally {
                CHECKING.release();
            }
        } else {
            sendOrReject(step, rows, readAt, refused);
        }
        refused.forEach(step::reject);
        if (earlier.isEmpty()) {
            finish(step);
        }
        return refused;
    }

    private Optional<Permit> awaitEarlier(Step step) {
        Optional<Permit> earlier = Permit.of(step.notes(), job, step.unit());
        earlier.filter(permit -> !permit.equals(ended.get(step.unit()))).ifPresent(permit -> {
            permit.awaitEnd(clickHouse);
            if (target.table().engine().startsWith("Replicated")) {
                clickHouse.execute("SYSTEM SYNC REPLICA " + target.name().sql() + " LIGHTWEIGHT");
            }
            ended.put(step.unit(), permit);
        });
        return earlier;
    }

    /** For a caller that compares with the target itself: returns once the unit has no write in doubt. */
    public void settle(Step step) {
        if (awaitEarlier(step).isPresent()) {
            finish(step);
            step.save();
        }
    }

    /** Returns once no insert that a former owner of another job's unit has sent can land any more. */
    public void awaitOrphan(Notes notes, String otherJob, String unit) {
        Permit.of(notes, otherJob, unit)
                .filter(permit -> !notes.isAlive(permit.fence()))
                .ifPresent(permit -> permit.awaitEnd(clickHouse));
    }

    /**
     * Removes the rows with these keys, but for those read after the given time: by marking them as deleted where the
     * table has a column for that. Each mark has its row's version, so that a row which is sent next replaces it.
     * Call {@link #settle} first.
     */
    public void remove(Step step, Block keys, Instant notAfter) {
        Optional<String> mark = target.deletionMark()
                .filter(name -> target.table().column(name).orElseThrow().insertable());
        if (mark.isEmpty()) {
            delete(step, keys, notAfter);
        } else if (!keys.isEmpty()) {
            String columns = ChSql.names(target.table().columns().stream()
                    .filter(column ->
                            column.insertable() && !column.defaultKind().equals("EPHEMERAL"))
                    .map(ChTable.Column::name)
                    .filter(name -> !name.equals(mark.get()))
                    .toList());
            String sql = "INSERT INTO %s (%s, %s) SELECT %s, 1 FROM %s AND "
                    .formatted(
                            target.name().sql(),
                            columns,
                            ChSql.name(mark.get()),
                            columns,
                            target.liveRows(keys) + " WHERE " + target.readBy(notAfter));
            execute(step, permit -> sql + Permit.throwsAfter(permit.expiresMillis()));
        }
    }

    /** As {@link #remove}, by a lightweight {@code DELETE}, which also takes the marks of earlier removals. */
    public void delete(Step step, Block keys, Instant notAfter) {
        if (!keys.isEmpty()) {
            settle(step);
            String rows = target.deletable(keys, notAfter);
            // A mutation that throws would block the table's later ones, so a late one matches nothing instead.
            Permit used = execute(step, permit -> "DELETE FROM " + rows + " AND " + permit.whileValid());
            if (used.hasExpired(clickHouse)
                    && !clickHouse
                            .list(target.statement("SELECT 1 FROM " + rows + " LIMIT 1"), Object.class)
                            .isEmpty()) {
                throw Permit.expired();
            }
        }
    }

    private Permit execute(Step step, Function<Permit, String> sql) {
        Permit permit = Permit.issue(clickHouse, step);
        try {
            clickHouse.execute(target.statement(sql.apply(permit))
                    .named(permit.queryId())
                    .with("insert_deduplication_token", permit.queryId())
                    .with("max_partitions_per_insert_block", 0)
                    .with("allow_nondeterministic_mutations", 1)
                    .with("mutations_execute_nondeterministic_on_initiator", 1));
        } catch (Fault fault) {
            throw Permit.explain(fault);
        }
        finish(step);
        step.save();
        return permit;
    }

    /**
     * Stages the end of all doubt about the unit's inserts. Call it once the unit is past every row that an earlier
     * attempt may have sent: at the latest, when it is done. Until then each block is checked against the target.
     */
    public void finish(Step step) {
        Permit.forget(step, job);
    }

    /** For {@code Job.rollBack}: returns once no insert of the unit can land any more. */
    public static void abandon(ClickHouse clickHouse, String job, Step step) {
        Permit.of(step.notes(), job, step.unit()).ifPresent(permit -> permit.awaitEnd(clickHouse));
        Permit.forget(step, job);
    }

    /** The statement of an insert, for a plan. */
    public String sql() {
        return "INSERT INTO " + into("{time of the read}", "{permit}") + " FORMAT Native";
    }

    /**
     * A target row first accounts for a source row that equals it. Unless rows are to be replaced, one that equals
     * none, since the source has changed, accounts for another of its key, unless it may stem from another block.
     */
    private Block lacking(Block rows, boolean replace) {
        LongStream.Builder foundContents = LongStream.builder();
        LongStream.Builder foundKeys = LongStream.builder();
        target.lookUp(rows, found -> {
            for (int row = 0; row < found.rows(); row++) {
                foundContents.add(found.rowHash(row));
                foundKeys.add(found.keyHash(row));
            }
        });
        Hashes contents = new Hashes(foundContents.build());
        Hashes keys = new Hashes(foundKeys.build());
        if (keys.isEmpty()) {
            return rows;
        }
        boolean allCompared = rows.fields().stream().allMatch(Field::isComparable);
        BitSet present = new BitSet();
        for (int row = 0; row < rows.rows() && (allCompared || !replace); row++) {
            present.set(row, contents.remove(rows.rowHash(row)) && keys.remove(rows.keyHash(row)));
        }
        Set<Long> shared = replace
                ? Set.of()
                : sharedKeys.apply(rows.keys(row -> !present.get(row) && keys.contains(rows.keyHash(row))));
        return rows.filter(row -> !present.get(row)
                && (replace || shared.contains(rows.keyHash(row)) || !keys.remove(rows.keyHash(row))));
    }

    /** Finds the rows that ClickHouse itself refuses by halving. */
    private void sendOrReject(Step step, Block rows, Instant readAt, List<Reject> refused) {
        try {
            if (!rows.isEmpty()) {
                send(step, rows, readAt);
            }
        } catch (Fault fault) {
            String message = String.valueOf(fault.getMessage());
            if (!BAD_ROW.contains(fault.code())
                    || message.contains("while pushing to view")
                    || refused.size() >= MOST_REFUSED) {
                throw Permit.explain(fault);
            }
            if (rows.rows() == 1) {
                refused.add(Rejects.of(rows.key(0), "", message));
                return;
            }
            int half = rows.rows() / 2;
            sendOrReject(step, rows.filter(row -> row < half), readAt, refused);
            sendOrReject(step, rows.filter(row -> row >= half), readAt, refused);
        }
    }

    private void send(Step step, Block rows, Instant readAt) {
        Permit permit = Permit.issue(clickHouse, step);
        String id = permit.queryId();
        Statement insert = Statement.of(into(Target.time(readAt), String.valueOf(permit.expiresMillis())))
                .named(id)
                // Else a replicated table drops a block that equals an earlier one, even if that one was deleted.
                .with("insert_deduplication_token", id)
                .with("insert_null_as_default", 1)
                .with("max_partitions_per_insert_block", 0)
                // Merging a block with itself costs much, and its keys differ.
                .with("optimize_on_insert", 0)
                .with("max_threads", 1);
        boolean hasJson = !rows.fields().stream().allMatch(Field::isComparable);
        clickHouse.insert(
                hasJson ? insert.with("json_type_escape_dots_in_keys", 1) : insert,
                ClickHouseFormat.Native,
                rows::write);
        ended.put(step.unit(), permit);
    }

    private String into(String version, String expiresMillis) {
        return "%s (%s%s) SELECT *%s FROM input(%s) WHERE %s"
                .formatted(
                        target.name().sql(),
                        ChSql.names(target.fields().stream().map(Field::name).toList()),
                        target.stamp().map(column -> ", " + ChSql.name(column)).orElse(""),
                        target.stamp().isPresent() ? ", " + version : "",
                        ChSql.literal(target.newBlock().structure()),
                        Permit.throwsAfter(expiresMillis));
    }
}
