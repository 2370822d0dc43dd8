package io.tidemark.web;

import io.restassured.specification.RequestSpecification;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;

/** Small tables for the tests of the web package to run jobs on. */
final class Shop {
    static final String TOKEN = "token-of-this-test";

    /** Were it not escaped, it would add an element to the page. */
    static final String MARKUP = "<b id=\"bold\">&amp;</b>";

    private Shop() {}

    /** A source of so many rows, and its empty target. */
    static void table(Sandbox box, String name, int rows) {
        box.pg("""
                CREATE TABLE %1$s (id bigint PRIMARY KEY, cents bigint NOT NULL);
                INSERT INTO %1$s SELECT n, n FROM generate_series(1, %2$d) n; ANALYZE %1$s
                """.formatted(name, rows));
        box.ch("CREATE TABLE " + name + " (id Int64, cents UInt32) ENGINE = MergeTree ORDER BY id");
    }

    /** Three rows, of which the two with the keys {@code MARKUP} and {@code b} do not fit. */
    static void tableWithRejects(Sandbox box, String name) {
        box.pg("""
                CREATE TABLE %1$s (code text PRIMARY KEY, cents bigint NOT NULL);
                INSERT INTO %1$s VALUES ('a', 1), ('b', -2), ('%2$s', -3)
                """.formatted(name, MARKUP));
        box.ch("CREATE TABLE " + name + " (code String, cents UInt32) ENGINE = MergeTree ORDER BY code");
    }

    static void view(Sandbox box) {
        box.ch("""
                CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE latest (id UInt64) ENGINE = ReplacingMergeTree ORDER BY id;
                INSERT INTO events SELECT number FROM numbers(100);
                CREATE MATERIALIZED VIEW latest_mv TO latest AS SELECT id FROM events
                """);
    }

    static RequestSpecification api(Program serve) {
        return serve.http().header("Authorization", "Bearer " + TOKEN);
    }

    static void await(Sandbox box, String job, String state) {
        Program.eventually(job + " is " + state, () -> box.state(job).equals(state));
    }
}
