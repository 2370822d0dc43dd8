package io.tidemark.totals;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.base.Json;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Many small totals jobs in one file. The job NAME totals the table NAME into NAME_totals. */
final class Fixture {
    private static final String COLUMNS =
            "(id serial, day date, kind text, amount numeric, updated_at timestamptz DEFAULT now())";

    private final Sandbox box;
    private final Map<String, Map<String, String>> jobs = new LinkedHashMap<>();

    Fixture(Sandbox box) {
        this.box = box;
    }

    /**
     * A table with three rows in two groups, one of them NULL, on each of so many days before 2020-06-01, all stamped
     * long ago.
     */
    Fixture table(String name, int days) {
        box.pg("CREATE TABLE %s %s".formatted(name, COLUMNS));
        return fill(name, days);
    }

    /** As {@link #table}, in the partitions NAME_apr, NAME_may and NAME_rest. */
    Fixture partitioned(String name, int days) {
        box.pg("""
                CREATE TABLE %1$s %2$s PARTITION BY RANGE (day);
                CREATE TABLE %1$s_apr PARTITION OF %1$s FOR VALUES FROM ('2020-04-01') TO ('2020-05-01');
                CREATE TABLE %1$s_may PARTITION OF %1$s FOR VALUES FROM ('2020-05-01') TO ('2020-06-01');
                CREATE TABLE %1$s_rest PARTITION OF %1$s DEFAULT""".formatted(name, COLUMNS));
        return fill(name, days);
    }

    private Fixture fill(String name, int days) {
        box.pg("""
                INSERT INTO %s (day, kind, amount, updated_at)
                SELECT date '2020-06-01' - age, kind, age, '2020-06-01'
                FROM generate_series(1, %d) age, unnest(ARRAY['a', 'a', NULL]) kind""".formatted(name, days));
        return job(name);
    }

    /** Adds the job or changes its keys. The audit is off, or it would cover for the other ways of finding a change. */
    Fixture job(String name, String... keys) {
        Map<String, String> job = jobs.computeIfAbsent(
                name,
                _ -> new LinkedHashMap<>(Map.of(
                        "kind", "totals",
                        "from", name,
                        "to", name + "_totals",
                        "day", "day",
                        "changed_at", "updated_at",
                        "source_keeps", "forever",
                        "audit_every", "never",
                        "group_by", "[kind]",
                        "columns", "{amount: sum(amount)}")));
        for (String key : keys) {
            String[] pair = key.split(": ", 2);
            job.put(pair[0], pair[1]);
        }
        StringBuilder yaml = new StringBuilder("jobs:\n");
        jobs.forEach((each, values) -> {
            yaml.append("  ").append(each).append(":\n");
            values.forEach((key, value) -> yaml.append("    %s: %s\n".formatted(key, value)));
        });
        box.jobs(yaml.toString());
        return this;
    }

    /** Runs statements, and has the server publish their counts at once. */
    void write(String sql) {
        box.pg(sql);
        box.pg("SELECT pg_stat_force_next_flush()");
        box.pg("SELECT 1");
    }

    /** Runs a command on every job. */
    Program all(String command, String... flags) {
        write("SELECT 1");
        return box.run(Stream.of(List.of(command), jobs.keySet(), List.of(flags))
                .flatMap(words -> words.stream())
                .toArray(String[]::new));
    }

    /** The status lines of a run with {@code --json}, by job. */
    static Map<String, JsonNode> statuses(Program run) {
        return lines(run).stream()
                .collect(Collectors.toMap(status -> status.get("job").asText(), status -> status));
    }

    static List<JsonNode> lines(Program program) {
        return program.out()
                .lines()
                .map(line -> Json.read(line, JsonNode.class))
                .toList();
    }

    String expected(String rows) {
        return box.pg("SELECT day, kind, trim_scale(sum(amount)) FROM " + rows + " GROUP BY 1, 2 ORDER BY 1, 2");
    }

    String totals(String job) {
        return box.pg("SELECT day, kind, trim_scale(amount::numeric) FROM " + job + "_totals ORDER BY 1, 2");
    }

    void assertExact(String... names) {
        for (String name : names) {
            assertThat(totals(name)).as(name).isEqualTo(expected(name));
        }
    }

    /** The job's open rejects, as key and column. */
    String rejects(String job) {
        return box.pg("SELECT key, column_name FROM tidemark.reject WHERE job = '" + job
                + "' AND waived IS NULL ORDER BY key");
    }
}
