package io.tidemark.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.copy.Source;
import io.tidemark.testing.Sandbox;
import java.io.IOException;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Events of nine fields, and nested documents, beside ClickHouse's own table function. */
class CopyBench {
    private static final String NUMBERS = """
            {aggregate: 'one', cursor: {}, pipeline: [
              {$project: {_id: 0, block: {$range: [0, %d, 1000]}}}, {$unwind: '$block'},
              {$project: {n: {$range: ['$block', {$add: ['$block', 1000]}]}}}, {$unwind: '$n'},
            """;
    private static final String EVENTS = """
              {$project: {
                cd: {$add: [ISODate('2026-01-01T00:00:00Z'), {$multiply: ['$n', 1000]}]},
                a: {$concat: ['app', {$toString: {$mod: ['$n', 20]}}]},
                e: {$concat: ['event_', {$toString: {$mod: ['$n', 53]}}]},
                uid: {$concat: ['user-', {$toString: {$mod: [{$multiply: ['$n', 7919]}, 90001]}}]},
                did: {$concat: ['device-', {$toString: {$mod: [{$multiply: ['$n', 104729]}, 150001]}}]},
                c: {$mod: ['$n', 7]}, s: {$divide: ['$n', 8]}, dur: {$toLong: {$mod: ['$n', 3600]}}}},
              {$out: 'events'}]}
            """;
    private static final String COLUMNS = "_id String, cd DateTime64(3, 'UTC'), a LowCardinality(String),"
            + " e LowCardinality(String), uid String, did String, c Int32, s Float64, dur Int64";
    private static final String EXPECTED = """
            SELECT count(), sum(cityHash64(toDateTime64('2026-01-01', 3, 'UTC') + number, 'app' || toString(number %% 20),
                'event_' || toString(number %% 53), 'user-' || toString(number * 7919 %% 90001),
                'device-' || toString(number * 104729 %% 150001), toInt32(number %% 7), number / 8, toInt64(number %% 3600)))
            FROM numbers(%d)
            """;
    private static final String FOUND =
            "SELECT count(), sum(cityHash64(* EXCEPT _id)) FROM (SELECT DISTINCT * FROM events)";

    private static final String NESTED = """
              {$project: {
                user: {age: {$mod: ['$n', 90]}, address: {country: {$concat: ['c', {$toString: {$mod: ['$n', 200]}}]}, city: 'Lyon'}},
                tags: ['new', {$toString: {$mod: ['$n', 17]}}],
                items: [{sku: 'first', price: {$literal: 1}}, {sku: 'second', price: '$n'}]}},
              {$out: 'nested'}]}
            """;
    private static final String NESTED_EXPECTED = """
            (SELECT 'c' || toString(number %% 200) AS country, toInt32(number %% 90) AS age, ['new', toString(number %% 17)] AS tags,
                    '[{}, {"price": ' || toString(number) || '}]' AS items FROM numbers(%d))
            """;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Source source = Source.of(box);

    @Test
    void events() throws Exception {
        long rows = Race.size("rows", 2_000_000) / 1000 * 1000;
        Distance distance = load(rows, EVENTS);
        String right = box.ch(EXPECTED.formatted(rows));
        box.jobs("""
                jobs:
                  usual: {kind: copy, from: $db.events}
                  chunks: {kind: copy, from: $db.events, chunk_size: 500000}
                  warm-up: {kind: copy, from: $db.one}
                """.replace("$db", box.name));
        box.succeed("run", "warm-up");
        String function = "mongodb('mongodb://127.0.0.1:%d/%s', 'events', $$%s$$)"
                .formatted(distance.mongoPort(), box.name, COLUMNS.replace("LowCardinality(String)", "String"));

        new Race(
                        "Copy of %,d documents".formatted(rows),
                        () -> box.ch("DROP TABLE IF EXISTS events SYNC;\nCREATE TABLE events (" + COLUMNS
                                + ") ENGINE = MergeTree ORDER BY _id"),
                        () -> assertThat(box.ch(FOUND)).isEqualTo(right))
                .add("tidemark run", () -> copy("usual", rows))
                .add("ClickHouse's mongodb()", () -> box.ch("INSERT INTO events SELECT * FROM " + function))
                .add("tidemark run, in chunks by _id", () -> copy("chunks", rows))
                .run();

        new Race("Verification of that copy", () -> {}, () -> {})
                .add("tidemark verify", () -> box.succeed("verify", "usual"))
                .run();
    }

    /** mongodb() cannot pick a path, so ClickHouse takes the paths out of the sub-document's text. */
    @Test
    void nested() throws Exception {
        long rows = Race.size("rows", 2_000_000) / 4000 * 1000;
        Distance distance = load(rows, NESTED);
        box.jobs("jobs: {it: {kind: copy, from: %s.nested, columns: {country: user.address.country, age: user.age}}}"
                .formatted(box.name));
        String digest =
                "SELECT count(), sum(cityHash64(country, age, tags, JSONExtractInt(items, 2, 'price'))) FROM (SELECT DISTINCT * FROM %s)";
        String right = box.ch(digest.formatted(NESTED_EXPECTED.formatted(rows)));

        new Race(
                        "Copy of %,d nested documents".formatted(rows),
                        () -> box.ch("""
                                DROP TABLE IF EXISTS nested SYNC;
                                CREATE TABLE nested (_id String, country String, age Int32, tags Array(String), items String)
                                ENGINE = MergeTree ORDER BY _id
                                """),
                        () -> assertThat(box.ch(digest.formatted("nested"))).isEqualTo(right))
                .add("tidemark run", () -> box.succeed("run", "it", "--again"))
                .add("ClickHouse's mongodb()", () -> box.ch("""
                        INSERT INTO nested
                        SELECT _id, JSONExtractString(user, 'address', 'country'), JSONExtractInt(user, 'age'), tags, items
                        FROM mongodb('mongodb://127.0.0.1:%d/%s', 'nested', '_id String, user String, tags Array(String), items String')
                        """.formatted(distance.mongoPort(), box.name)))
                .run();
    }

    private Distance load(long rows, String documents) throws IOException {
        source.get("one").insertOne(new BsonDocument());
        source.run(NUMBERS.formatted(rows) + documents);
        return Distance.setUp(box);
    }

    /** The common check forgives a document that is there twice, as mongodb() leaves some. */
    private void copy(String job, long rows) {
        box.succeed("run", job, "--again");
        assertThat(box.ch("SELECT count() FROM events")).isEqualTo(String.valueOf(rows));
    }
}
