package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import io.tidemark.rebuild.Parts.Part;
import io.tidemark.rebuild.WriteLog.Write;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Divides the source's rows in two without pausing its writers: those that a new shadow view receives, and a snapshot
 * of all others. The old target is divided at the same inserts.
 *
 * <p>An insert that began before the view does not feed it, so the snapshot is taken once those have ended. By then it
 * also holds parts of inserts that did feed the view; the logs tell which, and they are dropped from it. If a merge has
 * mixed the two sorts, the cut has failed, and the next try stops merges while it lasts.
 */
final class Cut {
    private static final Pattern SECURITY = Pattern.compile("(DEFINER = \\S+ )?SQL SECURITY \\w+(?= AS )");
    private static final Duration FIRST_STOP = Duration.ofSeconds(5);
    private static final int MOST_STOP_MULTIPLE = 24;
    private static final int TRIAL_ROWS = 20_000;

    /** A table and its copy by hard links. */
    private final class Copy {
        final ChTable table;
        final TableName copy;
        long lastBlock;
        List<Part> listed = List.of();
        boolean intact;

        Copy(ChTable table, TableName copy) {
            this.table = table;
            this.copy = copy;
        }

        void take() {
            listed = site.parts(table.name()).all();
            workshop.link(table.name(), copy);
            intact = Set.copyOf(site.parts(table.name()).all()).containsAll(listed);
        }

        /** Copied parts get new names but keep their order, and those that came after the listing are last. */
        void keepOnly(Predicate<Part> wanted) {
            Map<String, List<Part>> originals = listed.stream().collect(Collectors.groupingBy(Part::partitionId));
            Map<String, Integer> seen = new HashMap<>();
            List<String> drops = new ArrayList<>();
            for (Part part : site.parts(copy).all()) {
                List<Part> inPartition = originals.getOrDefault(part.partitionId(), List.of());
                int rank = seen.merge(part.partitionId(), 1, Integer::sum) - 1;
                if (rank >= inPartition.size() || !wanted.test(inPartition.get(rank))) {
                    drops.add("DROP PART " + ChSql.literal(part.name()));
                }
            }
            if (!drops.isEmpty()) {
                workshop.run("ALTER TABLE " + copy.sql() + " " + String.join(", ", drops));
            }
        }

        /** The insert that wrote a part, if one insert did and the log has it. */
        Optional<String> writer(Part part, List<Write> writes) {
            return writes.stream()
                    .filter(write -> write.table().equals(table.uuid())
                            && write.block() == part.first()
                            && write.block() == part.last()
                            && !write.statement().isEmpty())
                    .map(Write::statement)
                    .findFirst();
        }
    }

    private final Site site;
    private final Blueprint blueprint;
    private final Workshop workshop;
    private final ClickHouse clickHouse;
    private final Attempt names;
    private final Copy source;
    private final Copy old;

    /** The time from which every insert that runs feeds the shadow view. */
    private long allFeed;

    Cut(Site site) {
        this.site = site;
        this.blueprint = site.blueprint();
        this.workshop = site.workshop();
        this.clickHouse = site.clickHouse();
        this.names = Attempt.named(workshop.freshName());
        this.source = new Copy(blueprint.source(), names.snapshot());
        this.old = new Copy(blueprint.old(), names.before());
    }

    /** Empty if merges or slow inserts spoiled it. Of earlier attempts, only the needed tables stay. */
    Optional<Attempt> make(int failures, List<TableName> needed) {
        Workshop.createDatabase(clickHouse);
        workshop.dropAllBut(needed);
        awaitMutations();
        prepare();
        site.inserts().await(); // sits out slow inserts while merges still run
        long began = Inserts.now(clickHouse);
        try {
            if (failures == 0) {
                divide(() -> site.inserts().await());
            } else {
                StoppedMerges.during(
                        site,
                        List.of(source.table.name(), old.table.name()),
                        () -> divide(() -> awaitBriefly(failures)));
            }
        } catch (TooLong e) {
            return Optional.empty();
        }
        site.inserts().await();
        String newUuid = ChTable.require(
                        clickHouse, Survey.targetOf(Survey.view(clickHouse, names.shadowView(blueprint))))
                .uuid();
        if (!blueprint.target().isIdempotent() && !dropWhatWasFed(began, newUuid)) {
            return Optional.empty();
        }
        return Optional.of(new Attempt(
                names.name(),
                began,
                blueprint.current(),
                source.table.uuid(),
                old.table.uuid(),
                newUuid,
                source.lastBlock,
                site.parts(names.snapshot()).rows(),
                Set.of()));
    }

    private void prepare() {
        workshop.createStill(names.snapshot(), Design.tableOf(source.table.createQuery()));
        workshop.createStill(names.before(), blueprint.current().table());
        workshop.createStill(names.history(), blueprint.wanted().table());
        if (blueprint.changes()) {
            tryOnSomeRows();
        }
        if (!blueprint.hasInnerTable()) {
            workshop.create(names.shadow(), blueprint.wanted().table());
        }
        if (blueprint.target().isOrdered()) {
            workshop.create(names.latest(), Replay.latestTable(blueprint));
        }
    }

    /** A new definition that fails on real rows would fail the writers' inserts. */
    private void tryOnSomeRows() {
        TableName sample = workshop.scratch();
        TableName result = workshop.scratch();
        workshop.createStill(sample, Design.tableOf(source.table.createQuery()));
        workshop.createStill(result, blueprint.wanted().table());
        List<Part> parts = site.parts(source.table.name()).all();
        String newest = parts.stream()
                .reduce((one, other) -> one.last() > other.last() ? one : other)
                .map(Part::partitionId)
                .orElse("");
        clickHouse.execute(workshop.insert("INSERT INTO %s SELECT * FROM %s WHERE _partition_id = %s LIMIT %d"
                .formatted(sample.sql(), source.table.name().sql(), ChSql.literal(newest), TRIAL_ROWS)));
        clickHouse.execute(workshop.insert("INSERT INTO %s (%s) %s"
                .formatted(result.sql(), Target.namesOf(blueprint.written()), blueprint.select(sample, "1", "1"))));
    }

    private void divide(Runnable awaitOlderInserts) {
        source.lastBlock = site.parts(source.table.name()).lastBlock();
        old.lastBlock = site.parts(old.table.name()).lastBlock();
        site.step().save();
        if (blueprint.target().isOrdered()) {
            site.feed(names.latest());
        }
        if (blueprint.hasInnerTable()) {
            createTwinView();
        } else {
            site.feed(names.shadow());
        }
        awaitOlderInserts.run();
        allFeed = Inserts.now(clickHouse);
        old.take();
        source.take();
    }

    /** It takes the view's place in the swap, so it gets the view's rights and comment. */
    private void createTwinView() {
        TableName view = blueprint.view().name();
        TableName twin = names.shadowView(blueprint);
        Matcher security = SECURITY.matcher(blueprint.view().createQuery());
        workshop.create("MATERIALIZED VIEW %s %s %s AS %s"
                .formatted(
                        twin.sql(),
                        blueprint.wanted().table(),
                        security.find() ? security.group() : "",
                        blueprint.wanted().select()));
        clickHouse
                .texts("SELECT comment FROM system.tables WHERE comment != '' AND database = %s AND name = %s"
                        .formatted(ChSql.literal(view.database()), ChSql.literal(view.table())))
                .forEach(comment ->
                        workshop.run("ALTER TABLE " + twin.sql() + " MODIFY COMMENT " + ChSql.literal(comment)));
    }

    /** Gives up well before the parts that pile up would slow the writers. Each failure allows a little longer. */
    private void awaitBriefly(int failures) {
        Duration patience = FIRST_STOP.multipliedBy(Math.min(failures, MOST_STOP_MULTIPLE));
        Map<TableName, Long> limits = Map.of(
                source.table.name(), Parts.limit(clickHouse, source.table),
                old.table.name(), Parts.limit(clickHouse, old.table));
        site.inserts().await((_, waited) -> {
            if (waited.compareTo(patience) > 0
                    || limits.entrySet().stream()
                            .anyMatch(
                                    limit -> site.parts(limit.getKey()).mostInOnePartition() > limit.getValue() / 2)) {
                throw new TooLong();
            }
        });
    }

    /** An insert that fed the view but gave it no rows may stay, if it has ended and so is in both copies. */
    private boolean dropWhatWasFed(long began, String newUuid) {
        List<Copy> copies = List.of(source, old);
        if (!source.intact || !old.intact) {
            return false;
        }
        boolean quiet = copies.stream().allMatch(copy -> new Parts(copy.listed).lastBlock() <= copy.lastBlock);
        List<Write> writes =
                quiet ? List.of() : WriteLog.since(clickHouse, began, source.table.uuid(), old.table.uuid(), newUuid);
        Set<String> fed = writes.stream()
                .filter(write -> write.table().equals(newUuid) || write.time() > allFeed)
                .map(Write::statement)
                .collect(Collectors.toSet());
        for (Copy copy : copies) {
            if (copy.listed.stream()
                    .anyMatch(part -> part.last() > copy.lastBlock
                            && copy.writer(part, writes).isEmpty())) {
                return false;
            }
            copy.keepOnly(part -> part.last() <= copy.lastBlock
                    || !fed.contains(copy.writer(part, writes).orElseThrow()));
        }
        return true;
    }

    /** A snapshot has the parts as they are on disk, without the changes that wait to be applied to them. */
    private void awaitMutations() {
        for (Copy copy : List.of(source, old)) {
            TableName table = copy.table.name();
            if (site.parts(table).partitions().stream().anyMatch(partition -> partition.startsWith("patch-"))) {
                throw new Refusal(table + " has lightweight updates that are not in its parts yet: run ALTER TABLE "
                        + table + " APPLY PATCHES, and repeat once system.parts shows no patch");
            }
            List<String> running = clickHouse.texts(
                    "SELECT mutation_id FROM system.mutations WHERE NOT is_done AND " + Parts.in(table));
            if (!running.isEmpty()) {
                throw new Pause("waiting for " + running.getFirst() + " on " + table, Duration.ofSeconds(1));
            }
        }
    }

    private static final class TooLong extends RuntimeException {}
}
