package io.tidemark.backfill;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Sandbox;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("many-starts")
class ValuesIT {
    /** How to make a random value of a type, and how each store prints it, with {@code $} for the column. */
    private record Sample(String type, String random, String inPostgres, String inClickHouse) {
        static Sample text(String type, String random) {
            return new Sample(type, random, "md5($::text)", "lower(hex(MD5($)))");
        }

        static Sample plain(String type, String random) {
            return new Sample(type, random, "$::text", "toString($)");
        }

        static Sample array(String type, String random) {
            return new Sample(type, random, "coalesce(to_json($)::text, '[]')", "toJSONString($)");
        }
    }

    private static final String WORD =
            "(SELECT coalesce(string_agg(chr(random(1, 2000)), ''), '') FROM generate_series(1, n % 200))";
    private static final String TIME =
            "timestamp '1900-01-01' + random(0, 12600000000000) * interval '1 ms' + random(0, 999) * interval '1 us'";
    private static final String MICROS = "(extract(epoch FROM $) * 1000000)::bigint";
    private static final String NUMBER = "trim_scale($::numeric)";

    private static final List<Sample> SAMPLES = List.of(
            Sample.plain("boolean", "random() < 0.5"),
            Sample.plain("smallint", "random(-32768, 32767)"),
            Sample.plain("integer", "random(-2147483648, 2147483647)"),
            Sample.plain("bigint", "random(-9223372036854775808, 9223372036854775807)"),
            Sample.plain("oid", "random(0, 4294967295)"),
            Sample.plain("uuid", "md5(random()::text)"),
            Sample.plain("date", "date '1900-01-01' + random(0, 146096)"),
            Sample.plain("positive", "random(1, 99)"),
            new Sample(
                    "real",
                    "(ARRAY['NaN', '-Infinity', '-0', random() * 1e30]::real[])[1 + n % 4]",
                    "upper(encode(float4send($), 'hex'))",
                    "hex(reverse(reinterpretAsFixedString($)))"),
            new Sample(
                    "float8",
                    "(ARRAY['NaN', 'Infinity', random(), random() * -1e300]::float8[])[1 + n % 4]",
                    "upper(encode(float8send($), 'hex'))",
                    "hex(reverse(reinterpretAsFixedString($)))"),
            new Sample("numeric(9, 2)", "random(-9999999.99, 9999999.99)", NUMBER, "toString($)"),
            new Sample("numeric(18, 0)", "random(-1e9, 1e9) * 10000", NUMBER, "toString($)"),
            new Sample("numeric(38, 19)", "random(-1e18, 1.0000000000000000000)", NUMBER, "toString($)"),
            new Sample("numeric(76, 9)", "random(-1e66, 1e66) + 0.000000001", NUMBER, "toString($)"),
            new Sample("money", "random(-1e15, 999999999.99)", NUMBER, "toString($)"),
            new Sample("timestamp", TIME, MICROS, "toUnixTimestamp64Micro($)"),
            new Sample("timestamptz", TIME, MICROS, "toUnixTimestamp64Micro($)"),
            new Sample(
                    "bytea", "substr(sha256(random()::text::bytea), 1, n % 33)", "encode($, 'hex')", "lower(hex($))"),
            new Sample("char(5)", "left(md5(random()::text), n % 6)", "rpad($, 5)", "$"),
            Sample.text("numeric", "CASE n % 9 WHEN 0 THEN 'NaN' ELSE random(-1e100, 1e100) / 7 END"),
            Sample.text("numeric(5, -2)", "random(0, 99999) * 100"),
            Sample.text("text", WORD),
            Sample.text("varchar(300)", WORD),
            Sample.text("name", "md5(random()::text)"),
            Sample.text("mood", "(ARRAY['sad', 'it''s ok'])[1 + n % 2]"),
            Sample.text("json", "json_build_object('a', " + WORD + ")"),
            Sample.text("jsonb", "CASE n % 3 WHEN 0 THEN 'null' ELSE jsonb_build_array(random(), null) END"),
            Sample.text("time", TIME),
            Sample.text("timetz", "(" + TIME + ")::time"),
            Sample.text("interval", "random(-99, 99) * interval '1 month 1.5 days'"),
            Sample.text("inet", "inet '10.0.0.0' + random(0, 99999)"),
            Sample.text("cidr", "inet '::1' + random(0, 99999)"),
            Sample.text("macaddr", "left(md5(random()::text), 12)"),
            Sample.text("bit varying", "random(0, 999)::bit(12)"),
            Sample.text("point", "point(random(), random())"),
            Sample.text("int4range", "int4range(-n, n)"),
            Sample.text("tsvector", "to_tsvector('simple', md5(random()::text))"),
            Sample.text("pair", "ROW(n, 'a,b')"),
            Sample.array("integer[]", "(ARRAY[random(-9, 9), NULL, n])[1:n % 4]"),
            Sample.array("integer[][]", "ARRAY[[n, NULL, 1], [random(-9, 9), 2, 3]]"),
            Sample.array("text[]", "(ARRAY[md5(random()::text), NULL, '', 'a,{b}'])[1:n % 5]"),
            Sample.array("mood[]", "ARRAY['sad']"),
            Sample.array("positive[]", "ARRAY[n]"),
            Sample.array("numeric(4, 1)[]", "ARRAY[random(0, 99) + 0.5]"),
            Sample.array("uuid[]", "ARRAY[md5(random()::text)]"));

    /** A value, the type of its target column, and what arrives there or else what its reject says. */
    private record Edge(String value, String target, String outcome) {
        boolean isRejected() {
            return outcome.startsWith("!");
        }
    }

    private static final List<Edge> EDGES = List.of(
            new Edge("255", "UInt8", "255"),
            new Edge("256", "UInt8", "!256 does not fit UInt8"),
            new Edge("-1::bigint", "UInt64", "!-1 does not fit UInt64"),
            new Edge("18446744073709551615", "UInt64", "18446744073709551615"),
            new Edge("-1", "Int256", "-1"),
            new Edge("2", "Bool", "!2 does not fit Bool"),
            new Edge("1.5", "Int32", "!1.5 does not fit Int32"),
            new Edge("1.250", "Decimal(3, 2)", "1.25"),
            new Edge("1.255", "Decimal(9, 2)", "!1.255 does not fit"),
            new Edge("10.0", "Decimal(3, 2)", "!10.0 does not fit"),
            new Edge("1e99", "Decimal(76, 0)", "!does not fit"),
            new Edge("'NaN'::numeric", "Nullable(Decimal(9, 2))", "!NaN does not fit"),
            new Edge("'-Infinity'::numeric", "Float64", "-inf"),
            new Edge("0.1", "Float64", "0.1"),
            new Edge("0.1::float8", "Float32", "!0.1 does not fit Float32"),
            new Edge("9007199254740993", "Float64", "!9007199254740993 does not fit"),
            new Edge("date '1965-03-01'", "Date32", "1965-03-01"),
            new Edge("date '1965-03-01'", "Date", "!1965-03-01 does not fit Date"),
            new Edge("date '2149-06-06'", "Date", "2149-06-06"),
            new Edge("date '1850-01-01'", "Date32", "!1850-01-01 does not fit"),
            new Edge("date '2400-01-01'", "Date32", "!2400-01-01 does not fit"),
            new Edge("timestamptz '-infinity'", "DateTime64(6)", "!'-infinity' does not fit"),
            new Edge("timestamptz '1969-12-31 23:59:59.9999Z'", "DateTime64(3, 'UTC')", "1969-12-31 23:59:59.999"),
            new Edge("timestamptz '2106-02-07 06:28:16Z'", "DateTime", "!does not fit DateTime"),
            new Edge("timestamptz '2263-01-01Z'", "DateTime64(9)", "!does not fit"),
            new Edge("timestamp '2020-01-01 12:00'", "DateTime('Asia/Tokyo')", "2020-01-01 21:00:00"),
            new Edge("NULL::timestamptz", "DateTime", "!NULL does not fit"),
            new Edge("NULL::text", "LowCardinality(Nullable(String))", "\\N"),
            new Edge("NULL::text", "LowCardinality(String) DEFAULT 'none'", "none"),
            new Edge("NULL::text", "LowCardinality(String) DEFAULT concat('of ', toString(id))", "of 1"),
            new Edge("NULL::int[]", "Array(Int32)", "[]"),
            new Edge("NULL::int[]", "Array(Int32) DEFAULT [7]", "[7]"),
            new Edge("''::text", "LowCardinality(String) DEFAULT 'none'", ""),
            new Edge("ARRAY[1, NULL]", "Array(Int32)", "!NULL does not fit"),
            new Edge("ARRAY[[1], [2]]", "Array(Int32)", "!2 dimensions"),
            new Edge("'[0:1]={1,2}'::int[]", "Array(Int32)", "!begins at index 0"),
            new Edge("ARRAY[1, 2]", "String", "{1,2}"),
            new Edge("ARRAY['b']", "Array(LowCardinality(String))", "['b']"),
            new Edge("'a, (b'::text", "Enum8('a, (b' = -1, 'c' = 2)", "a, (b"),
            new Edge("'d'::text", "Enum8('c' = 2)", "!'d' does not fit"),
            new Edge("'ab'::text", "FixedString(3)", "!'ab' does not fit"),
            new Edge("inet '10.1.2.3'", "IPv4", "10.1.2.3"),
            new Edge("inet '10.1.2.3'", "IPv6", "::ffff:10.1.2.3"),
            new Edge("inet '10.1.2.0/24'", "IPv4", "!does not fit"),
            new Edge("'{\"a\": 1}'::jsonb", "JSON", "{\"a\":1}"),
            new Edge("'null'::jsonb", "JSON", "!'null' does not fit"),
            new Edge("5", "Int32, CONSTRAINT small CHECK v < 5", "!small"));

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void everyTypeArrivesUnchangedInATableMadeForIt() {
        box.pg("""
                CREATE TYPE mood AS ENUM ('sad', 'it''s ok');
                CREATE TYPE pair AS (a int, b text);
                CREATE DOMAIN positive AS int CHECK (VALUE > 0);
                CREATE TABLE t (n int PRIMARY KEY, %s);
                SELECT setseed(0.42);
                INSERT INTO t SELECT n, %s FROM generate_series(1, 500) n
                """.formatted(
                each(i -> "c" + i + " " + SAMPLES.get(i).type()),
                each(i -> "CASE WHEN n > 1 AND random() > 0.1 THEN (%s)::%s END"
                        .formatted(SAMPLES.get(i).random(), SAMPLES.get(i).type()))));

        box.succeed("backfill", "t");

        for (int i = 0; i < SAMPLES.size(); i++) {
            Sample sample = SAMPLES.get(i);
            String query = "SELECT n, %s FROM t ORDER BY n";
            assertThat(box.ch(query.formatted(sample.inClickHouse().replace("$", "c" + i))))
                    .as(sample.type())
                    .isEqualTo(box.pg(query.formatted(sample.inPostgres().replace("$", "c" + i))));
        }
        assertThat(box.succeed("verify", "backfill:t").out()).contains("500 rows compared, no difference");
    }

    private static String each(Function<Integer, String> part) {
        return IntStream.range(0, SAMPLES.size()).boxed().map(part).collect(Collectors.joining(", "));
    }

    @Test
    void aValueArrivesUnchangedOrItsRowIsSetAside() {
        box.pg("CREATE TABLE one (id int PRIMARY KEY); INSERT INTO one VALUES (1)");
        StringBuilder jobs = new StringBuilder("jobs:\n");
        List<String> names = new ArrayList<>();
        for (Edge edge : EDGES) {
            String name = "e" + names.size();
            box.ch("CREATE TABLE %s (id Int32, v %s) ENGINE = MergeTree ORDER BY id".formatted(name, edge.target()));
            jobs.append("  %s: {kind: backfill, from: one, to: %s, columns: {v: '%s'}}\n"
                    .formatted(name, name, edge.value().replace("'", "''")));
            names.add(name);
        }
        box.jobs(jobs.toString());

        names.addFirst("run");
        box.run(names.toArray(String[]::new)).exited(1);

        for (int i = 0; i < EDGES.size(); i++) {
            Edge edge = EDGES.get(i);
            assertThat(box.state("e" + i)).as(edge.toString()).isEqualTo(edge.isRejected() ? "incomplete" : "done");
            assertThat(box.ch("SELECT id, v FROM e" + i))
                    .as(edge.toString())
                    .isEqualTo(edge.isRejected() ? "" : "1|" + edge.outcome());
            if (edge.isRejected()) {
                assertThat(box.pg("SELECT key, cause FROM tidemark.reject WHERE job = 'e" + i + "'"))
                        .startsWith("1|")
                        .contains(edge.outcome().substring(1));
            }
        }
    }

    @Test
    void rejectsAreListedRetriedAndWaived() {
        box.pg("""
                CREATE TABLE t (shop text, id int, tags text[], n int, PRIMARY KEY (shop, id));
                INSERT INTO t SELECT 'a, b', id, '{x,y}', CASE WHEN id IN (7, 8, 9) THEN -id ELSE id END FROM generate_series(-1, 2000) id
                """);
        box.ch("""
                CREATE TABLE t (shop String, id UInt32, tags Array(String), n UInt32) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE strict AS t;
                """);
        box.jobs("jobs: {t: {kind: backfill, from: t}, strict: {kind: backfill, from: t, to: strict, max_rejects: 3}}");

        box.run("run", "t", "strict").exited(1);
        assertThat(box.state("t")).isEqualTo("incomplete");
        assertThat(box.state("strict")).isEqualTo("failed");
        assertThat(box.pg("SELECT key, column_name FROM tidemark.reject WHERE job = 't' ORDER BY key"))
                .isEqualTo("(\"a, b\", -1)|id\n(\"a, b\", 7)|n\n(\"a, b\", 8)|n\n(\"a, b\", 9)|n");
        assertThat(box.ch("SELECT count() FROM t WHERE n = id AND tags = ['x', 'y']"))
                .isEqualTo("1998");

        box.pg("UPDATE t SET n = 7 WHERE id = 7; DELETE FROM t WHERE id = 8");
        assertThat(box.succeed("rejects", "t", "--retry").out()).contains("4 retried, 2 still open");
        assertThat(box.ch("SELECT count(), countIf(id = 7) FROM t")).isEqualTo("1999|1");
        assertThat(box.run("verify", "t").exited(3).out()).contains("missing", "(\"a, b\", 9)");

        box.succeed("rejects", "t", "--waive");
        assertThat(box.state("t")).isEqualTo("done");
        box.succeed("verify", "t");
    }

    @Test
    void valuesOfAMegabyteFitTheHeap() {
        box.pg("""
                CREATE TABLE t (id int PRIMARY KEY);
                INSERT INTO t SELECT generate_series(1, 400);
                CREATE VIEW large AS SELECT id, repeat(md5(id::text), 32768) AS v FROM t
                """);

        // A plain target that has some of each chunk's rows takes the most memory.
        box.ch("""
                CREATE TABLE large (id Int32, v String) ENGINE = MergeTree ORDER BY id;
                INSERT INTO large SELECT number * 25 + 1 AS id, repeat(lower(hex(MD5(toString(id)))), 32768) FROM numbers(16);
                """);

        box.succeed("backfill", "large", "--key", "id");

        assertThat(
                        box.ch(
                                "SELECT count(), uniqExact(id) FROM large WHERE v = repeat(lower(hex(MD5(toString(id)))), 1024 * 32) SETTINGS max_block_size = 16"))
                .isEqualTo("400|400");
        box.succeed("verify", "backfill:large");
    }

    @Test
    void manyChunksAtOnceLookUpLongKeysWithinTheHeap() {
        box.pg("""
                CREATE TABLE t AS SELECT repeat(md5(g::text), 30) COLLATE "C" AS id FROM generate_series(1, 130000) g;
                ALTER TABLE t ADD PRIMARY KEY (id);
                ANALYZE t
                """);
        box.ch("""
                CREATE TABLE t (id String) ENGINE = MergeTree ORDER BY id;
                INSERT INTO t SELECT repeat(lower(hex(MD5(toString(number * 1000 + 1)))), 30) FROM numbers(130)
                """);

        box.jobs("jobs: {t: {kind: backfill, from: t, parallelism: 8}}").succeed("run", "t");

        assertThat(box.ch("SELECT count(), uniqExact(id) FROM t")).isEqualTo("130000|130000");
    }
}
