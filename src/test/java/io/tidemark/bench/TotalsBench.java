package io.tidemark.bench;

import io.tidemark.testing.Sandbox;
import io.tidemark.totals.Usage;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Totals of workloads/usage beside a loop that recomputes one changed day at a time: {@code -Dnamespaces=5000}. */
class TotalsBench {
    private static final String CHANGED_DAYS = """
            SELECT usage_date FROM billable_usage_daily_namespace_aggregates %s
            GROUP BY usage_date ORDER BY max(updated_at), usage_date LIMIT 1500""";

    private static final String UPSERT = """
            INSERT INTO billable_usage_daily_totals AS t (%s, created_at, updated_at) VALUES %s
            ON CONFLICT (usage_date, event_type, feature_qualified_name, operation_type) DO UPDATE SET
              updated_at = CASE WHEN (t.unit_of_measure, t.schema_version, t.quantity, t.events_count)
                IS NOT DISTINCT FROM (excluded.unit_of_measure, excluded.schema_version, excluded.quantity, excluded.events_count)
                THEN t.updated_at ELSE now() END,
              unit_of_measure = excluded.unit_of_measure, schema_version = excluded.schema_version, quantity = excluded.quantity,
              events_count = excluded.events_count, source_updated_at = excluded.source_updated_at""";

    /** Brings the monthly partitions to 160. */
    private static final String MORE_PARTITIONS = """
            DO $$ DECLARE m date; BEGIN
              FOR m IN SELECT date_trunc('month', now()) - n * interval '1 month' FROM generate_series(14, 158) n LOOP
                EXECUTE format('CREATE TABLE %I PARTITION OF billable_usage_daily_namespace_aggregates FOR VALUES FROM (%L) TO (%L)',
                               'billable_usage_' || to_char(m, 'YYYYMM'), m, m + interval '1 month');
              END LOOP;
            END $$""";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void race() throws Exception {
        Usage.load(box, Race.size("namespaces", 5_000));
        Connection connection = Distance.setUp(box).postgres(box);
        Race.Action run = () -> box.succeed("run", "usage-totals");
        Race.Action check = () -> Usage.assertExact(box);
        run.run();

        new Race("totals: the first fill", () -> box.pg("TRUNCATE " + Usage.TARGET), check)
                .add("tidemark", run)
                .add("a loop over days", () -> loop(connection))
                .add("one parallel GROUP BY", this::groupBy)
                .run();
        new Race("totals: verify", () -> {}, check)
                .add("tidemark verify", () -> box.succeed("verify", "usage-totals"))
                .run();
        hourly("totals: an hourly run", connection, run, check);
        box.pg(MORE_PARTITIONS);
        hourly("totals: an hourly run, ten times the partitions", connection, run, check);
    }

    private void hourly(String title, Connection connection, Race.Action run, Race.Action check) throws Exception {
        run.run();
        new Race(title, this::anHourOfEvents, check)
                .add("tidemark", run)
                .add("a loop over days", () -> loop(connection))
                .run();
    }

    private void anHourOfEvents() {
        box.pg("UPDATE " + Usage.SOURCE + " SET quantity = quantity + 1, updated_at = now()"
                + " WHERE usage_date = current_date AND root_namespace_id % 5 = 0");
        box.pg("SELECT pg_stat_force_next_flush()");
    }

    /** INSERT SELECT would get no parallel plan. */
    private void groupBy() {
        box.pg("CREATE TEMP TABLE fresh (" + Usage.COLUMNS + ") AS " + Usage.GROUP_BY.formatted("") + "; INSERT INTO "
                + Usage.TARGET + " (" + Usage.COLUMNS
                + ", created_at, updated_at) SELECT *, now(), now() FROM fresh; DROP TABLE fresh");
    }

    private static void loop(Connection connection) throws SQLException {
        String watermark =
                Sandbox.query(connection, "SELECT max(source_updated_at) - interval '1 hour' FROM " + Usage.TARGET);
        String filter = watermark.equals("\\N") ? "" : "WHERE updated_at > '" + watermark + "'";
        for (String day : Sandbox.query(connection, CHANGED_DAYS.formatted(filter))
                .lines()
                .toList()) {
            List<Object> values = new ArrayList<>();
            try (PreparedStatement totals =
                            connection.prepareStatement(Usage.GROUP_BY.formatted("WHERE usage_date = '" + day + "'"));
                    ResultSet row = totals.executeQuery()) {
                while (row.next()) {
                    for (int column = 1; column <= 9; column++) {
                        values.add(row.getObject(column));
                    }
                }
            }
            String rows = String.join(
                    ", ", Collections.nCopies(values.size() / 9, "(?, ?, ?, ?, ?, ?, ?, ?, ?, now(), now())"));
            try (PreparedStatement upsert = connection.prepareStatement(UPSERT.formatted(Usage.COLUMNS, rows))) {
                for (int i = 0; i < values.size(); i++) {
                    upsert.setObject(i + 1, values.get(i));
                }
                upsert.execute();
            }
        }
    }
}
