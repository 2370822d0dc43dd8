package io.tidemark.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Backfills of tables that Tidemark was not tuned to, each into the target that it creates. */
class ShapesBench {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void shapes() throws Exception {
        String wide = IntStream.range(0, 199)
                .mapToObj(n -> (n % 2 == 0 ? "g + " + n : "'value ' || g % " + (n + 1)) + " AS c" + n)
                .collect(Collectors.joining(", "));
        race("100 rows", "g AS id, md5(g::text) AS text", 100, "true");
        race("1M UUID keys", "md5(g::text)::uuid AS id, g AS n, md5(g::text) AS text", 1_000_000, "true");
        race("200 columns, 100,000 rows", "g AS id, " + wide, 100_000, "true");
        race(
                "4,000 JSON values of 64 kB",
                "g AS id, jsonb_build_object('a', repeat(md5(g::text), 2000)) AS body",
                4_000,
                "true");
        race("a filter that keeps 1% of 2M", "g AS id, g % 100 AS n, md5(g::text) AS text", 2_000_000, "n = 7");
        for (String command : new String[] {"plan", "status"}) {
            new Race(command, () -> {}, () -> {})
                    .add("tidemark " + command, () -> box.succeed(command, "it"))
                    .run();
        }
    }

    private void race(String title, String columns, int rows, String where) throws Exception {
        box.pg(
                "DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT %s FROM generate_series(1, %d) g; ALTER TABLE t ADD PRIMARY KEY (id)"
                        .formatted(columns, rows));
        box.pg("VACUUM ANALYZE t");
        box.ch("DROP TABLE IF EXISTS t SYNC");
        box.jobs("jobs: {it: {kind: backfill, from: t, where: '%s'}}".formatted(where))
                .succeed("run", "it", "--again");
        String source = "postgresql('127.0.0.1:%d', '%s', 't', 'test', 'test') WHERE %s"
                .formatted(Servers.POSTGRES_PORT, box.name, where);
        String content = "SELECT count(), sum(cityHash64(* EXCEPT (_version, _deleted))) FROM t";
        // Both must arrive at the same content, and PostgreSQL vouches for the count.
        String expected = box.ch(content);
        assertThat(expected).startsWith(box.pg("SELECT count(*) FROM t WHERE " + where) + "|");
        new Race(
                        title,
                        () -> box.ch("TRUNCATE t"),
                        () -> assertThat(box.ch(content)).isEqualTo(expected))
                .add("tidemark run", () -> box.succeed("run", "it", "--again"))
                .add(
                        "postgresql()",
                        () -> box.ch("INSERT INTO t (* EXCEPT (_version, _deleted)) SELECT * FROM " + source))
                .run();
    }
}
