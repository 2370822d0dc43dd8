package io.tidemark.totals;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.sql.Connection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Every way in which a source can change ends in the right totals. */
class TotalsIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Fixture jobs = new Fixture(box);

    @Test
    void aLateEventChangesOneTotal() throws Exception {
        Usage.load(box, 3);
        box.set("BILLING_LOCAL_PERSISTENCE", "false").succeed("run", "usage-totals");
        assertThat(box.pg("SELECT count(*) FROM " + Usage.TARGET)).isEqualTo("0");

        box.set("BILLING_LOCAL_PERSISTENCE", "true").succeed("run", "usage-totals");
        Usage.assertExact(box);
        box.pg("""
                CREATE TABLE before AS SELECT xmin::text AS version, * FROM %2$s;
                UPDATE %1$s SET quantity = quantity + 6, events_count = events_count + 2, updated_at = now()
                WHERE id = (SELECT min(id) FROM %1$s WHERE operation_type IS NULL);
                UPDATE %1$s SET updated_at = now() WHERE id = (SELECT min(id) + 60 FROM %1$s)""".formatted(Usage.SOURCE, Usage.TARGET));
        box.succeed("run", "usage-totals");

        Usage.assertExact(box);
        assertThat(box.pg("""
                        SELECT t.quantity - b.quantity, t.updated_at > b.updated_at, t.created_at = b.created_at
                        FROM %s t JOIN before b USING (id) WHERE t.xmin::text <> b.version ORDER BY 1""".formatted(Usage.TARGET)))
                .as("one total changes; a row that was only touched moves source_updated_at alone")
                .isEqualTo("0.0000|f|t\n6.0000|t|t");
    }

    @Test
    void findsChangesByTheirStamps() throws Exception {
        jobs.table("slow", 5).job("slow", "margin: 0s");
        jobs.table("future", 5).table("late", 90).table("unstamped", 5).table("emptied", 5);
        jobs.table("many", 2_000).job("many", "fixed_day: true");
        jobs.table("vanished", 5).job("vanished", "fixed_day: true");
        jobs.table("filtered", 5)
                .job("filtered", "fixed_day: true", "where: \"'{}'::jsonb ? 'x' OR amount > 0 -- paid\"");
        jobs.table("scattered", 60).job("scattered", "fixed_day: true");
        jobs.table("westward", 5).table("margined", 5);
        box.pg("""
                ALTER TABLE westward ALTER updated_at TYPE timestamp;
                INSERT INTO future (day, kind, amount, updated_at) VALUES ('2020-05-31', 'a', 1, '2999-01-01'), ('2999-01-01', 'a', 1, now())""");
        Connection slow = box.connection();
        Sandbox.query(slow, "BEGIN; SELECT 1");
        jobs.all("run").exited(0);
        jobs.assertExact("slow", "future", "late", "many");

        Sandbox.query(slow, "INSERT INTO slow (day, kind, amount) VALUES ('2020-05-30', 'a', 100); COMMIT");
        jobs.write("""
                INSERT INTO future (day, kind, amount) VALUES ('2020-05-29', 'a', 7);
                INSERT INTO late (day, kind, amount) VALUES (date '2020-06-01' - 60, NULL, 7);
                INSERT INTO unstamped (day, kind, amount, updated_at) VALUES ('2020-05-29', 'a', 7, NULL);
                INSERT INTO westward (day, kind, amount, updated_at) VALUES ('2020-05-29', 'a', 7, now() AT TIME ZONE 'America/Los_Angeles');
                INSERT INTO margined (day, kind, amount, updated_at) VALUES ('2020-05-29', 'a', 7, now() - interval '40 minutes');
                UPDATE many SET amount = amount + 1, updated_at = now();
                UPDATE scattered SET amount = 0, updated_at = now() WHERE amount % 2 = 0;
                UPDATE vanished SET kind = 'a', updated_at = now() WHERE day = '2020-05-30';
                UPDATE filtered SET amount = -1, updated_at = now() WHERE day = '2020-05-30';
                DELETE FROM emptied_totals""");
        Map<String, JsonNode> statuses =
                Fixture.statuses(jobs.all("run", "--json").exited(0));

        jobs.assertExact("slow", "future", "late", "unstamped", "westward", "margined", "many", "vanished", "emptied");
        jobs.assertExact("scattered");
        assertThat(jobs.totals("filtered")).isEqualTo(jobs.expected("filtered WHERE amount > 0"));
        assertThat(statuses.get("late").get("message").asText()).isEqualTo("1 day recomputed, 1 changed");
    }

    @Test
    void findsChangesThatLeaveNoStamp() {
        for (String name : new String[] {"deleted", "moved", "truncated", "detached", "dropped", "attached"}) {
            jobs.partitioned(name, 70);
        }
        jobs.table("plain", 5).table("backdated", 5).job("backdated", "audit_every: 7d");
        jobs.table("subquery", 5).job("subquery", "where: kind IS NULL OR kind IN (TABLE kinds)");
        jobs.table("viewed", 5).job("viewed", "from: priced");
        jobs.table("clocked", 5).job("clocked", "where: updated_at < now()");
        jobs.table("redefined", 5).table("regrouped", 5).table("ungrouped", 5);
        box.pg("""
                CREATE TABLE kinds (kind text);
                CREATE TABLE prices AS SELECT 'b' AS kind, 3 AS price;
                CREATE VIEW priced AS SELECT day, kind, amount * coalesce(price, 1) AS amount, updated_at FROM viewed LEFT JOIN prices USING (kind);
                ALTER TABLE attached DETACH PARTITION attached_apr""");
        jobs.all("run").exited(0);

        jobs.write("""
                DELETE FROM deleted WHERE day = '2020-04-30' OR day = '2020-04-01' AND kind IS NULL;
                UPDATE moved SET day = '2020-05-20', updated_at = now() WHERE day IN ('2020-05-01', '2020-03-31') AND kind IS NULL;
                UPDATE plain SET day = '2020-05-20' WHERE day = '2020-05-31';
                TRUNCATE truncated_may;
                ALTER TABLE detached DETACH PARTITION detached_apr;
                DROP TABLE dropped_rest;
                ALTER TABLE attached ATTACH PARTITION attached_apr FOR VALUES FROM ('2020-04-01') TO ('2020-05-01');
                INSERT INTO backdated (day, kind, amount, updated_at) VALUES ('2019-01-01', 'a', 7, '2019-01-01');
                INSERT INTO kinds VALUES ('a');
                INSERT INTO prices VALUES ('a', 10);
                INSERT INTO clocked (day, kind, amount, updated_at) VALUES ('2019-01-01', 'a', 7, '2019-01-01')""");
        jobs.job("redefined", "columns: {amount: sum(amount), events: count(*)}");
        jobs.job("regrouped", "group_by: [kind, id]").job("ungrouped", "group_by: []");
        Map<String, JsonNode> statuses =
                Fixture.statuses(jobs.all("run", "--json").exited(0));

        jobs.assertExact("deleted", "moved", "truncated", "detached", "dropped", "attached", "plain", "backdated");
        jobs.assertExact("subquery", "clocked", "redefined");
        assertThat(jobs.totals("viewed")).isEqualTo(jobs.expected("priced"));
        assertThat(statuses.get("deleted").at("/detail/recomputed").asInt())
                .as("only the days of the partition that changed")
                .isEqualTo(30);
        assertThat(box.pg("SELECT sum(events) FROM redefined_totals")).isEqualTo("15");
        assertThat(box.pg("SELECT day, kind, id, amount FROM regrouped_totals ORDER BY id"))
                .isEqualTo(box.pg("SELECT day, kind, id, amount FROM regrouped ORDER BY id"));
        assertThat(jobs.totals("ungrouped"))
                .isEqualTo(jobs.expected("(SELECT day, NULL::text AS kind, amount FROM ungrouped) rows"));

        jobs.write("DELETE FROM backdated WHERE day = '2020-05-30'");
        box.pg("SELECT pg_stat_reset()");
        jobs.job("backdated", "audit_every: never");
        box.succeed("run", "backdated");
        jobs.assertExact("backdated");
    }

    @Test
    void theAuditComesRoundToEveryDayOfALargeSource() {
        jobs.table("large", 9).job("large", "audit_every: 7d");
        box.pg(
                "INSERT INTO large (day, kind, amount, updated_at) SELECT day, kind, 1, updated_at FROM large, generate_series(1, 4500); ANALYZE large");
        jobs.all("run").exited(0);
        box.pg("UPDATE large_totals SET amount = 0");

        Program runs = box.succeed("run", "large", "large", "large", "large", "large", "--json");

        assertThat(Fixture.lines(runs))
                .allSatisfy(
                        run -> assertThat(run.at("/detail/recomputed").asInt()).isBetween(1, 5));
        jobs.assertExact("large");
    }

    /** Each day is recomputed alone the second time, which tests where its rows are taken to begin and end. */
    @Test
    void cutsTimestampsIntoBucketsInTheZone() {
        box.pg("""
                CREATE TABLE events AS
                SELECT at AS day, at AT TIME ZONE 'UTC' AS naive, 'a' AS kind, 1 AS amount, timestamptz '2020-01-01' AS updated_at
                FROM unnest('{2018-03-11, 2018-03-25, 2018-04-01, 2018-10-07, 2018-10-28, 2018-11-04}'::timestamptz[]) change,
                     generate_series(change - interval '36 hours', change + interval '36 hours', '15 minutes') at""");
        Map<String, String> buckets = new LinkedHashMap<>();
        for (String[] job : new String[][] {
            {"havana", "America/Havana", "day", "(day AT TIME ZONE 'America/Havana')::date"},
            {"brazil", "America/Sao_Paulo", "day", "(day AT TIME ZONE 'America/Sao_Paulo')::date"},
            {"cet", "CET", "day", "(day AT TIME ZONE 'Europe/Brussels')::date"},
            {"east", "Etc/GMT-5", "day", "(day + interval '5:00')::date"},
            {"utc", "UTC", "day", "day::date"},
            {"weeks", "America/New_York", "week", "date_trunc('week', day AT TIME ZONE 'America/New_York')::date"},
            {"months", "Asia/Tokyo", "month", "date_trunc('month', day AT TIME ZONE 'Asia/Tokyo')::date"},
            {"hours", "Europe/Berlin", "hour", "date_trunc('hour', day)"},
            {"india", "Asia/Kolkata", "hour", "date_bin('1 hour', day, '2000-01-01 00:30')"},
            {"howe", "Australia/Lord_Howe", "hour", "date_trunc('hour', day, 'Australia/Lord_Howe')"}
        }) {
            jobs.job(job[0], "from: events", "zone: " + job[1], "bucket: " + job[2]);
            buckets.put(job[0], job[3]);
        }
        jobs.job("naive", "from: events", "zone: America/Havana", "day: naive");
        Runnable check = () -> {
            buckets.forEach((job, bucket) -> assertThat(jobs.totals(job))
                    .as(job)
                    .isEqualTo(jobs.expected("(SELECT " + bucket + " AS day, kind, amount FROM events) rows")));
            assertThat(box.pg("SELECT naive, kind, amount FROM naive_totals ORDER BY 1"))
                    .isEqualTo(jobs.totals("havana"));
        };
        jobs.all("run").exited(0);
        check.run();

        box.pg("""
                INSERT INTO events SELECT at, at AT TIME ZONE 'UTC', 'a', 1000, now()
                FROM unnest('{2018-03-11 05:00, 2018-03-31 15:10, 2018-10-06 15:40, 2018-10-28 01:30, 2018-11-04 04:10}'::timestamptz[]) at""");
        jobs.all("run").exited(0);
        check.run();
    }
}
