package io.tidemark.totals;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class TotalsBadInputIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Fixture jobs = new Fixture(box);

    @Test
    void aDayThatDoesNotFitFailsByNameAndTheOthersGoOn() {
        jobs.table("overflowing", 9).table("rounded", 9).table("cut", 9).table("dayless", 9);
        jobs.table("divided", 9).job("divided", "columns: {amount: sum(amount * (amount - 3) / (amount - 3))}");
        box.pg("""
                CREATE TABLE overflowing_totals (day date, kind varchar(3), amount numeric(4, 1), UNIQUE (day, kind));
                CREATE TABLE rounded_totals (LIKE overflowing_totals INCLUDING ALL);
                CREATE TABLE cut_totals (LIKE overflowing_totals INCLUDING ALL);
                UPDATE overflowing SET amount = 600 WHERE day IN ('2020-05-24', '2020-05-29');
                UPDATE rounded SET amount = 0.01 WHERE day = '2020-05-29';
                UPDATE cut SET kind = 'long' WHERE day = '2020-05-29';
                INSERT INTO dayless (day, amount) VALUES (NULL, 1), ('infinity', 1), ('-infinity', 1)""");

        jobs.all("run").exited(1);

        assertThat(jobs.rejects("overflowing")).isEqualTo("2020-05-24|amount\n2020-05-29|amount");
        assertThat(jobs.totals("overflowing")).isEqualTo(jobs.expected("overflowing WHERE amount < 600"));
        assertThat(jobs.rejects("rounded")).isEqualTo("2020-05-29|amount");
        assertThat(jobs.rejects("cut")).isEqualTo("2020-05-29|kind");
        assertThat(jobs.rejects("divided")).isEqualTo("2020-05-29|amount");
        for (String job : new String[] {"rounded", "cut", "divided"}) {
            assertThat(jobs.totals(job)).isEqualTo(jobs.expected(job + " WHERE day <> '2020-05-29'"));
        }
        assertThat(jobs.rejects("dayless")).isEqualTo("no day|day");
        assertThat(jobs.totals("dayless")).isEqualTo(jobs.expected("dayless WHERE isfinite(day)"));

        box.pg("UPDATE overflowing SET amount = 6 WHERE day = '2020-05-24'");
        box.succeed("rejects", "overflowing", "--retry");
        assertThat(jobs.rejects("overflowing")).isEqualTo("2020-05-29|amount");

        jobs.write("""
                ALTER TABLE overflowing_totals ALTER amount TYPE numeric;
                UPDATE rounded SET amount = 0.1 WHERE day = '2020-05-29';
                DELETE FROM cut WHERE kind = 'long';
                UPDATE divided SET amount = 30 WHERE amount = 3;
                UPDATE dayless SET day = '2020-01-01' WHERE day IS NULL OR NOT isfinite(day)""");
        jobs.job("rounded", "fixed_day: true");
        jobs.all("run").exited(0);
        jobs.assertExact("overflowing", "rounded", "cut", "divided", "dayless");
    }

    @Test
    void refusesBeforeItWrites() {
        jobs.table("good", 3).job("good", "source_keeps: 90d");
        box.pg("""
                CREATE TABLE "Odd ""One" ("The Day" date, "k?%s" int[], "a'b" int, updated_at date);
                INSERT INTO "Odd ""One" VALUES ('2020-01-01', NULL, 1, now()), ('2020-01-01', '{}', 2, now());
                CREATE TABLE keyless_totals (day date, kind text, amount numeric);
                CREATE TABLE narrow_totals (day date, kind text, UNIQUE (day, kind));
                CREATE TABLE demanding_totals (day date, kind text, amount numeric, tenant int NOT NULL, UNIQUE (day, kind))""");
        jobs.job("odd", "from: '\"Odd \"\"One\"'", "to: '\"Odd Totals\"'", "day: The Day", "group_by: ['k?%s']")
                .job("odd", "columns: {\"it's\": \"sum(\\\"a'b\\\")\", list: 'json_agg(1)'}");
        jobs.job("missing").job("rival", "from: good", "to: good_totals");
        jobs.job("misspelt", "from: good", "day: dey").job("untimed", "from: good", "changed_at: kind");
        jobs.job("hourly", "from: good", "bucket: hour").job("itself", "from: good", "to: good");
        jobs.job("ungrouped", "from: good", "columns: {amount: amount}");
        jobs.job("windowed", "from: good", "columns: {amount: sum(sum(amount)) OVER ()}");
        jobs.job("keyless", "from: good").job("narrow", "from: good").job("demanding", "from: good");

        Program run = jobs.all("run").exited(2);

        assertThat(run.err())
                .contains(
                        "no table or view missing",
                        "the job good keeps public.good_totals",
                        "no column dey; did you mean day?",
                        "changed_at must be a date or a timestamp",
                        "bucket: hour needs a timestamp",
                        "to must be a table that the job does not read",
                        "must appear in the GROUP BY clause",
                        "window functions are not allowed",
                        "ALTER TABLE public.keyless_totals ADD UNIQUE NULLS NOT DISTINCT (\"day\", \"kind\")",
                        "ALTER TABLE public.narrow_totals ADD COLUMN \"amount\" numeric",
                        "tenant of public.demanding_totals is NOT NULL")
                .doesNotContain("\tat ");
        assertThat(box.pg("SELECT count(*) FROM pg_tables WHERE tablename LIKE '%\\_totals'"))
                .isEqualTo("4");

        jobs.job("good", "bucket: month").job("rival", "enabled: false");
        assertThat(box.run("run", "good", "odd").exited(2).err()).contains("holds totals by day");
        jobs.assertExact("good");
        assertThat(box.pg("SELECT \"k?%s\", \"it's\", list FROM \"Odd Totals\" ORDER BY 2"))
                .isEqualTo("\\N|1|[1]\n{}|2|[1]");
    }

    @Test
    void anOrdinaryRoleWillDoUnlessAPolicyHidesRowsFromIt() {
        jobs.partitioned("open", 40).table("guarded", 3);
        box.pg("""
                CREATE ROLE %1$s LOGIN PASSWORD 'test' IN ROLE pg_read_all_stats;
                GRANT CREATE ON DATABASE %1$s TO %1$s;
                GRANT CREATE ON SCHEMA public TO %1$s;
                GRANT SELECT ON open, guarded TO %1$s;
                ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
                CREATE POLICY some_rows ON guarded USING (kind = 'a')""".formatted(box.name));
        box.closing(() -> box.pg("DROP OWNED BY %1$s CASCADE; DROP ROLE %1$s".formatted(box.name)));
        box.set(
                "TIDEMARK_POSTGRES_URL",
                box.postgresUrl(Servers.POSTGRES_PORT).replace("//test:", "//" + box.name + ":"));

        assertThat(jobs.all("run").exited(2).err()).contains("row-level security policy for table \"guarded\"");
        jobs.assertExact("open");
    }

    @Test
    void planPrintsTheStatementsThatBuildMissingIndexes() {
        jobs.partitioned("bare", 3).partitioned("indexed", 3);
        box.pg(
                "CREATE INDEX ON indexed (day, kind); CREATE INDEX ON indexed (updated_at); CREATE INDEX ON bare_may (day)");

        JsonNode plans = box.succeed("plan", "--json").json();

        assertThat(box.pg("SELECT to_regclass('bare_totals')")).isEqualTo("\\N");
        assertThat(plans.at("/0/sql/0").asText()).contains("CREATE TABLE public.bare_totals", "NULLS NOT DISTINCT");
        assertThat(plans.at("/1/risks")).isEmpty();
        assertThat(plans.at("/0/risks")).hasSize(2);
        plans.at("/0/risks").forEach(risk -> risk.asText().lines().skip(1).forEach(box::pg));
        assertThat(box.pg("SELECT count(*) FROM pg_index WHERE indisvalid AND indrelid::regclass::text LIKE 'bare%'"))
                .as("two on the parent and on each of three partitions")
                .isEqualTo("8");
    }
}
