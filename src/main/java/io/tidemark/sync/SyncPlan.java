package io.tidemark.sync;

import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ChTable;
import io.tidemark.postgres.PgTable;
import io.tidemark.run.Plan;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.NewTable;
import io.tidemark.transfer.Outbox;
import io.tidemark.transfer.Target;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;

/** What {@code plan} says of a sync. */
final class SyncPlan {
    private SyncPlan() {}

    static Plan of(Sync sync) {
        SyncWork.checkStart(sync);
        Mapping mapping = sync.mapping();
        Target target = sync.target();
        boolean missing = NewTable.isProposed(target.table());
        SequencedMap<String, String> facts = new LinkedHashMap<>();
        facts.put("source", mapping.source().sql());
        facts.put("key", String.join(", ", mapping.keyNames()));
        facts.put(
                "target", target.name() + " (" + target.table().engine() + ")" + (missing ? ": will be created" : ""));
        facts.put(
                "deleted rows",
                !sync.spec().removesDeleted()
                        ? "stay"
                        : sync.spec().reconciles() ? "are found by comparing keys" : "go by their events");
        List<String> sql = new ArrayList<>();
        List<String> risks = new ArrayList<>(mapping.risks());
        if (missing) {
            sql.add(target.table().createQuery());
        }
        Optional<Outbox.Keys> toCreate = sync.spec()
                .outboxOf(mapping)
                .filter(keys -> sync.postgres()
                        .session(session -> PgTable.find(session, keys.table()))
                        .isEmpty());
        if (toCreate.isPresent()) {
            facts.put("follows", "the outbox " + toCreate.get().table() + ", which does not exist");
            risks.add(
                    "The job cannot run until its outbox exists. Create it before a backfill starts, so that no change falls between them.\n"
                            + sync.postgres().session(session -> OutboxScript.of(session, mapping, toCreate.get())));
        } else {
            Feed feed = sync.feed();
            long backlog = feed.backlog();
            facts.put("follows", feed.describe());
            facts.put("backlog", "%,d".formatted(backlog) + (backlog == Feed.MOST_COUNTED ? " or more" : ""));
            sql.addAll(feed.sql());
            risks.addAll(feed.risks());
        }
        sql.add(
                "COPY ("
                        + mapping.select("{the keys that changed} AND "
                                + sync.spec().scope().condition()) + ") TO STDOUT (FORMAT binary)");
        sql.add(sync.writer().sql());
        risks.addAll(targetRisks(sync));
        return new Plan(facts, sql, risks);
    }

    private static List<String> targetRisks(Sync sync) {
        List<String> risks = new ArrayList<>();
        ChTable table = sync.target().table();
        String key = sync.target().key().getFirst().name();
        if (!table.sortingKey().replace("`", "").split(", ", -1)[0].equals(key)
                && !table.createQuery().replace("`", "").contains(" " + key + " TYPE ")) {
            risks.add(
                    "The target is not ordered by %s, so each batch reads that whole column to find the old rows.\nALTER TABLE %s ADD INDEX by_key %s TYPE minmax GRANULARITY 1"
                            .formatted(key, table.name().sql(), ChSql.name(key)));
        }
        if (sync.target().deletionMark().isEmpty()) {
            risks.add(
                    (sync.target().isReplacing()
                                    ? "A batch that deletes or moves a row"
                                    : "A batch that changes or deletes a row")
                            + " runs a DELETE, which is slow; a ReplacingMergeTree with a version and a deleted column needs none.");
        }
        var views = sync.views();
        if (!views.views().isEmpty()) {
            risks.add(sync.spec()
                    .rebuildViews()
                    .map(rebuild ->
                            "A row that changes counts twice in " + views + (rebuild ? ", for up to an hour." : "."))
                    .orElse("The sync stops at the first row that changes, which would count twice in " + views
                            + "; set rebuild_views."));
        }
        risks.addAll(sync.throttle().risks());
        return risks;
    }
}
