package io.tidemark.rebuild;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.rebuild.Views.Writers;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Every engine and shape of query comes out equal to the view's query over its source. */
@Tag("many-starts")
class RebuildIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Views views = new Views(box);
    private final List<String> names = new ArrayList<>();
    private final StringBuilder jobs = new StringBuilder("jobs:\n");
    private final Map<String, String> expectations = new LinkedHashMap<>();

    @Test
    void restoresDeletedContributionsAndDropsThoseOfDeletedEvents() throws Exception {
        box.ch(Files.readString(Path.of("workloads/events.clickhouse.sql")).replace("{rows:UInt64}", "1000"));
        String all = box.ch("SELECT * FROM contributions FINAL ORDER BY id");
        String tables = views.tables();
        box.ch("DELETE FROM contributions WHERE id > 160");

        box.succeed("rebuild", "contributions_mv");

        assertThat(box.ch("SELECT * FROM contributions FINAL ORDER BY id")).isEqualTo(all);
        assertThat(views.tables()).isEqualTo(tables);
        assertThat(views.ours("kept")).hasLineCount(2);
        views.assertNothingTemporary();

        String first = box.ch("SELECT min(id) FROM contributions");
        box.ch("INSERT INTO events SELECT * REPLACE (1 AS deleted, now64(6) AS updated_at) FROM events WHERE id = "
                + first);
        box.succeed("rebuild", "contributions_mv", "--keep-old", "0s");

        assertThat(box.ch("SELECT * FROM contributions FINAL ORDER BY id"))
                .isEqualTo(all.substring(all.indexOf('\n') + 1));
        assertThat(views.ours("%")).isEmpty();
    }

    @Test
    void everyEngineIsExactUnderWriters() throws Exception {
        box.ch(Views.HITS);
        view(
                "summing",
                Views.DAILY_TABLE,
                Views.DAILY,
                "SELECT day, site, sum(total), sum(n) FROM summing GROUP BY day, site");
        view(
                "plain",
                "(id UInt64, amount Int64) ENGINE = MergeTree ORDER BY id",
                "SELECT id, amount FROM hits",
                "SELECT * FROM plain");
        view("states", """
                (site UInt16, ids AggregateFunction(uniqExact, UInt64), top SimpleAggregateFunction(max, Int64),
                 mean AggregateFunction(avg, Float64), middle AggregateFunction(quantile(0.5), Int64), share SimpleAggregateFunction(sum, Float64))
                ENGINE = AggregatingMergeTree ORDER BY site""", """
                SELECT site, uniqExactState(id) AS ids, max(amount) AS top, avgState(amount / 7) AS mean,
                       quantileState(0.5)(amount) AS middle, sum(amount / 3) AS share FROM hits GROUP BY site""", null);
        expectations.put(
                "SELECT site, uniqExactMerge(ids), max(top) FROM states GROUP BY site",
                "SELECT site, uniqExact(id), max(amount) FROM hits GROUP BY site");
        box.ch("CREATE MATERIALIZED VIEW own_mv " + Views.DAILY_TABLE + " AS " + Views.DAILY + " COMMENT 'mine'");
        job("own", "");
        expectations.put("SELECT day, site, sum(total), sum(n) FROM own_mv GROUP BY day, site", Views.DAILY);
        box.jobs(jobs.toString());
        String tables = views.tables();

        Writers writers = views.write(4, 150, Views::hit);
        box.succeed(command("run"));
        box.succeed(command("verify"));
        writers.finish();

        expectations.forEach(views::assertSame);
        assertThat(views.tables()).isEqualTo(tables);
        assertThat(box.ch("SELECT comment FROM system.tables WHERE database = currentDatabase() AND name = 'own_mv'"))
                .isEqualTo("mine");
        assertThat(views.merges("hits")).isTrue();
        views.assertNothingTemporary();
    }

    @Test
    void rowsThatChangeDuringTheRebuildStayOnTopOfTheirHistory() throws Exception {
        box.ch("""
                CREATE TABLE items (id UInt64, version UInt64) ENGINE = ReplacingMergeTree(version) ORDER BY id;
                INSERT INTO items SELECT number, 0 FROM numbers(30000);
                CREATE TABLE moves (id UInt64, version UInt64, sign Int8) ENGINE = CollapsingMergeTree(sign) ORDER BY id;
                INSERT INTO moves SELECT number, 0, 1 FROM numbers(30000);
                """);
        String items = "SELECT id, version FROM items";
        view("last_wins", "(id UInt64, version UInt64) ENGINE = ReplacingMergeTree ORDER BY id", items, null);
        view(
                "by_clock",
                "(id UInt64, version UInt64, at DateTime64(6) DEFAULT now64(6)) ENGINE = ReplacingMergeTree(at) ORDER BY id",
                items,
                null);
        box.ch("CREATE MATERIALIZED VIEW own_mv ENGINE = ReplacingMergeTree ORDER BY id AS " + items);
        job("own", "");
        String moves = "(id UInt64, version UInt64, sign Int8) ENGINE = ";
        view("collapsing", moves + "CollapsingMergeTree(sign) ORDER BY id", "SELECT * FROM moves", null);
        view(
                "versioned",
                moves + "VersionedCollapsingMergeTree(sign, version) ORDER BY id",
                "SELECT * FROM moves",
                null);
        box.jobs(jobs.toString());

        // Each turn changes an old id in both tables, changes a hot item again, and cancels a move.
        Writers writers = views.write(2, 100, turn -> """
                INSERT INTO items VALUES (%1$d, 1), (%2$d, %3$d);
                INSERT INTO moves VALUES (%1$d, 0, -1), (%1$d, 1, 1), (%4$d, 0, -1)
                """.formatted(turn + 10, turn % 2, turn / 2 + 1, 29_999 - turn));
        box.succeed(command("run", "--force")); // the empty targets have collected cancellations of nothing
        box.succeed("verify", "last_wins", "collapsing");
        writers.finish();

        for (String table : List.of("last_wins", "by_clock", "own_mv")) {
            views.assertSame("SELECT id, version FROM " + table + " FINAL", items + " FINAL");
        }
        for (String table : List.of("collapsing", "versioned")) {
            views.assertSame("SELECT * FROM " + table + " FINAL", "SELECT * FROM moves FINAL");
            views.assertSame(
                    "SELECT sum(sign), sum(sign * version) FROM " + table,
                    "SELECT count(), sum(version) FROM moves FINAL");
        }
        views.assertNothingTemporary();
    }

    @Test
    void slicesNeverSplitWhatTheQueryMustSeeTogether() {
        box.ch(Views.HITS + """
                CREATE TABLE sites (site UInt16, name String) ENGINE = MergeTree ORDER BY site;
                INSERT INTO sites SELECT number, concat('FROM hits ', toString(number)) FROM numbers(7);
                CREATE DICTIONARY names (site UInt64, name String) PRIMARY KEY site
                SOURCE(CLICKHOUSE(TABLE 'sites' USER 'test' PASSWORD 'test')) LAYOUT(FLAT()) LIFETIME(0);
                CREATE TABLE `odd ``log` (`the tag` Nullable(String), tags Array(UInt8), size UInt64 MATERIALIZED length(tags))
                ENGINE = MergeTree ORDER BY tuple();
                INSERT INTO `odd ``log` SELECT nullIf(toString(number % 5), '0'), range(number % 4) FROM numbers(40000);
                CREATE TABLE resent (kind LowCardinality(String), at DateTime('Europe/Berlin'), id UInt64, amount Int64)
                ENGINE = ReplacingMergeTree ORDER BY (kind, toStartOfHour(at), id) SETTINGS index_granularity = 512;
                INSERT INTO resent SELECT char(255 - number % 2), toDateTime('2026-10-24 20:00:00', 'UTC') + number, number, 1 FROM numbers(40000);
                INSERT INTO resent SELECT * REPLACE (2 AS amount) FROM resent WHERE id % 3 = 0;
                """);
        String pairs = "(k String, v Int64) ENGINE = SummingMergeTree ORDER BY k";
        shape(
                "joined",
                pairs,
                "SELECT s.name AS k, sum(h.amount) AS v FROM hits AS h LEFT JOIN sites AS s ON h.site = s.site GROUP BY k");
        shape("cte", pairs, """
                WITH big AS (SELECT * FROM (SELECT site, %s.hits.amount AS amount FROM hits) WHERE amount > 50)
                SELECT dictGet('%1$s.names', 'name', site) AS k, sum(big.amount) AS v FROM big GROUP BY k""".formatted(box.name));
        shape(
                "keyless",
                pairs,
                "SELECT concat(ifNull(`the tag`, ''), toString(tag)) AS k, sum(size) AS v FROM `odd ``log` ARRAY JOIN tags AS tag GROUP BY k");
        shape("distincts", pairs, "SELECT toString(site) AS k, uniqExact(amount) AS v FROM hits GROUP BY k");
        shape(
                "by_key",
                "(id UInt64, v Int64) ENGINE = ReplacingMergeTree ORDER BY id",
                "SELECT id, max(hits.amount) AS v FROM hits GROUP BY id");
        view("counted_once", pairs, "SELECT hex(kind) AS k, sum(amount) AS v FROM resent GROUP BY k", null);
        expectations.put(
                "SELECT * FROM counted_once FINAL", "SELECT hex(kind) AS k, sum(amount) FROM resent FINAL GROUP BY k");
        box.ch("""
                CREATE TABLE marked (id UInt8, shelf UInt8, version UInt8, deleted UInt8)
                ENGINE = ReplacingMergeTree(version, deleted) PARTITION BY shelf ORDER BY id;
                CREATE TABLE unmarked AS marked;
                INSERT INTO marked VALUES (1, 2, 1, 0), (2, 1, 1, 0), (3, 1, 1, 0);
                INSERT INTO marked VALUES (1, 2, 1, 1), (2, 1, 1, 1), (3, 1, 1, 1), (1, 1, 1, 0), (2, 2, 1, 0);
                INSERT INTO unmarked VALUES (1, 2, 1, 0), (1, 1, 2, 0), (2, 2, 1, 0), (3, 1, 1, 0), (3, 0, 2, 1);
                """);
        for (String source : List.of("marked", "unmarked")) {
            view(
                    source + "_moves",
                    pairs,
                    "SELECT toString(shelf) AS k, sum(id) AS v FROM " + source + " GROUP BY k",
                    null);
            expectations.put(
                    "SELECT * FROM " + source + "_moves FINAL", "SELECT toString(number), number FROM numbers(1, 2)");
        }
        box.ch("""
                CREATE TABLE wide (k String, v Int64) ENGINE = ReplacingMergeTree ORDER BY k;
                CREATE MATERIALIZED VIEW wide_mv TO wide AS SELECT toString(id % 64) AS k, length(arrayStringConcat(groupArray(repeat(toString(id), 200)))) AS v FROM hits GROUP BY k
                """);
        job("wide", ", max_memory_mb: 100");
        expectations.put(
                "SELECT * FROM wide FINAL",
                "SELECT toString(id % 64) AS k, sum(200 * length(toString(id))) FROM hits GROUP BY k");
        box.ch("INSERT INTO sites VALUES (7, 'later')");
        box.jobs(jobs.toString());

        String plan = box.succeed("plan").out();
        box.succeed(command("run"));

        assertThat(plan).contains("as it is today", "by `id`", "by _part, _part_offset", "MB free", "read as FINAL");
        assertThat(box.ch("""
                SYSTEM FLUSH LOGS;
                SELECT count() > 0 FROM system.query_log WHERE current_database = currentDatabase() AND exception_code = 241
                """)).as("a slice ran out of memory").isEqualTo("1");
        expectations.forEach(views::assertSame);
        views.assertNothingTemporary();
    }

    @Test
    void viewsDownstreamAreRebuiltAndStillFire() {
        box.ch(Views.HITS);
        views.createDaily("daily");
        box.ch("""
                CREATE TABLE sites (site UInt16, total Int64) ENGINE = SummingMergeTree ORDER BY site;
                CREATE MATERIALIZED VIEW sites_mv TO sites AS SELECT site, sum(total) AS total FROM daily GROUP BY site;
                CREATE MATERIALIZED VIEW all_mv ENGINE = SummingMergeTree ORDER BY tuple() AS SELECT sum(total) AS total FROM sites;
                """);

        box.succeed("rebuild", "daily_mv");
        box.ch(Views.hit(1));

        views.assertDaily("daily");
        views.assertSame("SELECT * FROM sites FINAL", "SELECT site, sum(amount) FROM hits GROUP BY site");
        views.assertSame("SELECT sum(total) FROM all_mv", "SELECT sum(amount) FROM hits");
        assertThat(box.state("rebuild:all_mv")).isEqualTo("done");
    }

    @Test
    void whatCannotBeExactIsRefusedByName() {
        box.ch(Views.HITS + """
                CREATE TABLE void AS hits ENGINE = Null;
                CREATE TABLE queued AS hits;
                CREATE TABLE buffer AS hits ENGINE = Buffer(currentDatabase(), queued, 1, 1, 1, 1, 1, 1, 1);
                """);
        String ids = "(id UInt64) ENGINE = MergeTree ORDER BY id";
        view("both", ids, "SELECT id FROM hits UNION ALL SELECT id FROM hits", null);
        view("twice", ids, "SELECT a.id AS id FROM hits AS a JOIN hits AS b ON a.id = b.amount", null);
        view("nothing", ids, "SELECT id FROM void", null);
        view("buffered", ids, "SELECT id FROM queued", null);
        view("shared", ids, "SELECT id FROM hits", null);
        box.ch("CREATE MATERIALIZED VIEW other_mv TO shared AS SELECT id + 1 AS id FROM hits");
        view("memory", "(id UInt64) ENGINE = Memory", "SELECT id FROM hits", null);
        view("above", ids, "SELECT id FROM hits", null);
        box.ch("CREATE MATERIALIZED VIEW below_mv ENGINE = MergeTree ORDER BY id AS SELECT id FROM above LIMIT 1");
        job("abov", "");
        views.createDaily("extra");
        job("extra", ", select: 'SELECT toDate(at) AS day, site, max(id) AS newest FROM hits GROUP BY day, site'");
        views.createDaily("mixed");
        job("mixed", ", table: '" + Views.DAILY_TABLE.replace("(day, site)", "day") + "'");
        views.createDaily("broken");
        job("broken", ", select: 'SELEC 1'");
        box.jobs(jobs.toString());
        String tables = views.tables();

        Program refused = box.run(command("run")).exited(2);

        assertThat(refused.err())
                .contains(
                        "has UNION",
                        "names hits twice",
                        "has the engine Null",
                        "fed by the Buffer table",
                        "fed by several views",
                        "has the engine Memory",
                        "below_mv reads",
                        "has a LIMIT",
                        "did you mean above_mv?",
                        "returns newest, but the target has no column",
                        "groups by site, which is missing",
                        "select does not work")
                .doesNotContain("\tat ");
        assertThat(names).allMatch(name -> box.state(name).equals("new"));
        assertThat(views.tables()).isEqualTo(tables);
        assertThat(views.ours("%")).isEmpty();
    }

    private void shape(String name, String table, String select) {
        view(name, table, select, "SELECT * FROM " + name + " FINAL");
    }

    /** Creates a view that has missed all rows so far. What {@code reading} returns must end up equal to its query. */
    private void view(String name, String table, String select, String reading) {
        box.ch("CREATE TABLE %s %s;\nCREATE MATERIALIZED VIEW %1$s_mv TO %1$s AS %s".formatted(name, table, select));
        job(name, "");
        if (reading != null) {
            expectations.put(reading, select);
        }
    }

    private void job(String name, String keys) {
        names.add(name);
        jobs.append("  %s: {kind: rebuild, view: %1$s_mv, slice_rows: 15000%s}\n".formatted(name, keys));
    }

    private String[] command(String... start) {
        List<String> words = new ArrayList<>(names);
        words.addAll(0, List.of(start));
        return words.toArray(String[]::new);
    }
}
