package io.tidemark.totals;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** The usage workload: a year of rows by namespace, and its job. */
public final class Usage {
    public static final String SOURCE = "billable_usage_daily_namespace_aggregates";
    public static final String TARGET = "billable_usage_daily_totals";

    public static final String JOB = """
            jobs:
              usage-totals:
                kind: totals
                schedule: 0 * * * *
                enabled: ${BILLING_LOCAL_PERSISTENCE:true}
                from: billable_usage_daily_namespace_aggregates
                to: billable_usage_daily_totals
                day: usage_date
                changed_at: updated_at
                source_keeps: forever
                group_by: [event_type, feature_qualified_name, operation_type]
                columns:
                  unit_of_measure: min(unit_of_measure)
                  schema_version: max(schema_version)
                  quantity: sum(quantity)
                  events_count: sum(events_count)
            """;

    public static final String GROUP_BY = """
            SELECT usage_date, event_type, feature_qualified_name, operation_type,
                   min(unit_of_measure), max(schema_version), sum(quantity), sum(events_count), max(updated_at)
            FROM billable_usage_daily_namespace_aggregates %s GROUP BY 1, 2, 3, 4""";

    public static final String COLUMNS = "usage_date, event_type, feature_qualified_name, operation_type,"
            + " unit_of_measure, schema_version, quantity, events_count, source_updated_at";

    private Usage() {}

    public static void load(Sandbox box, long namespaces) throws IOException, InterruptedException {
        ProcessBuilder psql = new ProcessBuilder(
                        Servers.home().resolve("tools/bin/psql").toString(),
                        "--quiet",
                        "--no-psqlrc",
                        "--set=ON_ERROR_STOP=1",
                        "--set=namespaces=" + namespaces,
                        "--file=workloads/usage.postgres.sql",
                        box.postgresUrl(Servers.POSTGRES_PORT))
                .redirectErrorStream(true);
        psql.environment().put("PGTZ", "UTC");
        Process process = psql.start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
        box.jobs(JOB);
    }

    public static void assertExact(Sandbox box) {
        assertThat(box.pg("SELECT " + COLUMNS + " FROM " + TARGET + " ORDER BY 1, 2, 3, 4"))
                .isNotEmpty()
                .isEqualTo(box.pg(GROUP_BY.formatted("") + " ORDER BY 1, 2, 3, 4"));
    }
}
