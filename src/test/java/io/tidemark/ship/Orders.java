package io.tidemark.ship;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The table that the job file of k8s/base works on. */
final class Orders {
    static final String TABLE = """
            CREATE TABLE orders (
              id bigint PRIMARY KEY, country text NOT NULL, amount bigint NOT NULL,
              created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL);
            CREATE INDEX ON orders (updated_at);
            INSERT INTO orders
            SELECT n, 'c' || n % 7, n * 31 % 1000, moment, moment
            FROM generate_series(1, 5000) n, LATERAL (SELECT now() - n * interval '5 min') t(moment)
            """;
    static final String CHECKSUM = "SELECT count(*), sum(id * amount) FROM orders";

    private Orders() {}

    static void create(Sandbox box) throws IOException {
        box.pg(TABLE);
        box.jobs(Files.readString(Path.of("k8s/base/tidemark.yaml")));
    }

    static void assertCopied(Sandbox box) {
        assertThat(box.ch(CHECKSUM + " FINAL")).isEqualTo(box.pg(CHECKSUM));
    }

    static void assertTotalled(Sandbox box) {
        assertThat(box.pg("SELECT created_at, country, amount FROM orders_daily ORDER BY 1, 2"))
                .isEqualTo(box.pg(
                        "SELECT created_at::date, country, sum(amount) FROM orders GROUP BY 1, 2 ORDER BY 1, 2"));
    }
}
