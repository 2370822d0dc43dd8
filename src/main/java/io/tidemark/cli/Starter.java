package io.tidemark.cli;

import com.google.common.base.Ascii;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import io.tidemark.base.Setting;
import io.tidemark.clickhouse.ChSql;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.mongo.Mongo;
import io.tidemark.mongo.SourceCollection;
import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Postgres;
import io.tidemark.run.engine.Jobs;
import jakarta.inject.Singleton;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Drafts jobs from the catalogs of the stores that are set. Changes nothing. */
@Singleton
record Starter(Jobs jobs, Postgres postgres, ClickHouse clickHouse, Mongo mongo) {
    /** Of each store. A longer file would not be read, and each job costs a plan. */
    private static final int MOST = 20;

    private static final String TABLES = """
            SELECT format('%I.%I', n.nspname, c.relname) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND n.nspname !~ '^(pg_|information_schema$|tidemark$)'
              AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
            ORDER BY (SELECT sum(greatest(p.reltuples, 0)) FROM pg_class p
                      WHERE p.relkind = 'r' AND p.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))) DESC NULLS LAST, 1
            LIMIT ?
            """;
    private static final String VIEWS = """
            SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'MaterializedView'
            ORDER BY name LIMIT %d
            """.formatted(MOST);

    /** A job that {@code plan} refuses, or that needs a decision, is disabled. */
    List<Draft> drafts() {
        if (Stream.of(Setting.POSTGRES_URL, Setting.CLICKHOUSE_URL, Setting.MONGODB_URL)
                .noneMatch(Starter::isSet)) {
            throw Setting.POSTGRES_URL.invalid("is not set, so there is no database to look at");
        }
        Names names = new Names();
        List<Draft> drafts = new ArrayList<>();
        if (isSet(Setting.POSTGRES_URL)) {
            tables().forEach(table -> drafts.addAll(forTable(table, names)));
        }
        if (isSet(Setting.CLICKHOUSE_URL)) {
            clickHouse.texts(VIEWS).forEach(view -> drafts.add(rebuild(view, names)));
        }
        if (isSet(Setting.MONGODB_URL)) {
            mongo.collections(MOST).forEach(collection -> drafts.add(copy(collection, names)));
        }
        drafts.stream().filter(Draft::isActive).forEach(this::check);
        drafts.add(webhook());
        return drafts;
    }

    private List<PgTable> tables() {
        return postgres.session(session -> session.list(TABLES, row -> row.getString(1), MOST).stream()
                .flatMap(name -> PgTable.find(session, name).stream())
                .toList());
    }

    private static List<Draft> forTable(PgTable table, Names names) {
        String target = names.claim(table.name());
        List<Draft> drafts = new ArrayList<>();
        drafts.add(
                new Draft(target + "-backfill", "backfill", "Copies %s into ClickHouse, once.".formatted(table.sql()))
                        .key("from", table.sql())
                        .key("to", target)
                        .line("# where: a condition in SQL"));
        column(table, "(updated|modified|changed)_(at|on)|last_modified", "timestamp.*")
                .ifPresent(changedAt -> {
                    drafts.add(new Draft(target + "-sync", "sync", "Keeps that copy current.")
                            .key("schedule", "every 10s")
                            .key("from", table.sql())
                            .key("to", target)
                            .key("changed_at", changedAt)
                            .disable("Only if every insert and update sets " + changedAt + "."));
                    totals(table, target, changedAt).ifPresent(drafts::add);
                });
        return drafts;
    }

    private static Optional<Draft> totals(PgTable table, String target, String changedAt) {
        String sum = column(table, ".*", "numeric.*")
                .map(amount ->
                        "{row_count: count(*), total: %s}".formatted(Draft.scalar("sum(" + PgSql.name(amount) + ")")))
                .orElse("{row_count: count(*)}");
        return column(table, ".*", "date")
                .or(() -> column(table, "created_(at|on)", "timestamp.*"))
                .map(day -> new Draft(target + "-totals", "totals", "Keeps its totals by day, in PostgreSQL.")
                        .key("schedule", "0 * * * *")
                        .key("from", table.sql())
                        .key("to", target + "_daily")
                        .key("day", day)
                        .key("changed_at", changedAt)
                        .key("source_keeps", "forever")
                        .line("columns: " + sum)
                        .disable("If old rows are purged, set source_keeps to the age that is kept, such as 395d."));
    }

    private static Draft rebuild(String view, Names names) {
        return new Draft(names.claim(view) + "-rebuild", "rebuild", "Recomputes the view while its writers go on.")
                .key("view", view.matches("\\w+") ? view : ChSql.name(view));
    }

    private static Draft copy(SourceCollection collection, Names names) {
        String target = names.claim(collection.name());
        return new Draft(target + "-copy", "copy", "Copies the collection into ClickHouse, once.")
                .key("from", collection.toString())
                .key("to", target);
    }

    private static Draft webhook() {
        return new Draft("hooks", "webhook", "Posts a row, signed, for each event that your application queues.")
                .key("from", "hook_payloads")
                .key("key", "id")
                .line("endpoints: [{url: \"https://example.com/hook\", secret: \"${HOOK_SECRET}\"}]")
                .disable("Name a table or view whose columns are the fields of the body.");
    }

    private void check(Draft draft) {
        try {
            jobs.adHoc(draft.name(), draft.keys()).plan();
        } catch (Refusal | Fault e) {
            if (e instanceof Fault fault && fault.mayPass()) {
                throw e;
            }
            draft.disable("Refused as it stands: " + Secrets.describe(e));
        }
    }

    private static Optional<String> column(PgTable table, String name, String type) {
        return table.columns().stream()
                .filter(column -> column.name().matches(name) && column.type().matches(type))
                .map(PgTable.Column::name)
                .findFirst();
    }

    private static boolean isSet(Setting setting) {
        return setting.value().isPresent();
    }

    /** Names that need no quotes, no two alike: tables of two schemas must not share a target. */
    private static final class Names {
        private static final int LONGEST = 55;

        private final Set<String> taken = new HashSet<>();

        String claim(String wanted) {
            String plain =
                    Ascii.truncate(wanted.replaceAll("\\W+", "_"), LONGEST, "").replaceFirst("^(?![A-Za-z])", "t");
            String name = plain;
            for (int number = 2; !taken.add(name); number++) {
                name = plain + "_" + number;
            }
            return name;
        }
    }
}
