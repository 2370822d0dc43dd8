package io.tidemark.sync;

import io.tidemark.postgres.PgSql;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.PgType;
import io.tidemark.postgres.Session;
import io.tidemark.transfer.Mapping;
import io.tidemark.transfer.Outbox;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** The SQL that creates an outbox and the trigger that fills it. */
final class OutboxScript {
    /** Events are only ever added, so writers of one row's events never wait for each other or for the sync. */
    private static final String SCRIPT = """
            CREATE TABLE %1$s (%2$s);
            CREATE INDEX ON %1$s (%3$s)%4$s;
            CREATE FUNCTION %1$s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $tidemark$
            BEGIN
                IF TG_OP <> 'DELETE' THEN
                    INSERT INTO %1$s (%3$s) VALUES (%5$s);
                END IF;
                IF TG_OP = 'DELETE' OR (TG_OP = 'UPDATE' AND ROW(%6$s)::text <> ROW(%5$s)::text) THEN
                    INSERT INTO %1$s (%3$s) VALUES (%6$s);
                END IF;
                RETURN NULL;
            END $tidemark$;
            CREATE TRIGGER %7$s AFTER INSERT OR UPDATE OR DELETE ON %8$s FOR EACH ROW EXECUTE FUNCTION %1$s()""";

    private OutboxScript() {}

    static String of(Session session, Mapping mapping, Outbox.Keys keys) throws SQLException {
        List<String> name = session.list("SELECT unnest(parse_ident(?))", row -> row.getString(1), keys.table());
        String schema = name.size() > 1
                ? name.getFirst()
                : session.first("SELECT current_schema()", row -> row.getString(1))
                        .orElse("public");
        List<String> key = keys.keyFor(mapping);
        List<String> columns = new ArrayList<>();
        for (int i = 0; i < key.size(); i++) {
            columns.add(PgSql.name(key.get(i)) + " " + mapping.key().get(i).type());
        }
        for (var column : keys.columns().entrySet()) {
            String select = "SELECT " + PgSql.expression(column.getValue()) + " FROM "
                    + mapping.source().sql();
            columns.add(PgSql.name(column.getKey()) + " "
                    + PgType.ofQuery(session, select).getFirst().sql());
        }
        keys.processed().ifPresent(column -> columns.add(PgSql.name(column) + " boolean NOT NULL DEFAULT false"));
        String script = SCRIPT.formatted(
                PgSql.name(schema) + "." + PgSql.name(name.getLast()),
                String.join(", ", columns),
                PgSql.names(key),
                keys.processed()
                        .map(column -> " WHERE NOT " + PgSql.name(column))
                        .orElse(""),
                fields("NEW", mapping.key()),
                fields("OLD", mapping.key()),
                PgSql.name(name.getLast()),
                mapping.source().sql());
        // A view takes no such trigger: the tables behind it must queue its keys.
        return mapping.source().isView() ? script.substring(0, script.indexOf(";\nCREATE FUNCTION")) : script;
    }

    private static String fields(String row, List<PgTable.Column> key) {
        return key.stream().map(column -> row + "." + PgSql.name(column.name())).collect(Collectors.joining(", "));
    }
}
