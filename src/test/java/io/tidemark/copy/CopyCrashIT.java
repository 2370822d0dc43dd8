package io.tidemark.copy;

import static io.tidemark.testing.Program.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The targets are plain tables under a summing view, so nothing hides a document that is sent twice. */
class CopyCrashIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Source source = Source.of(box);

    @Test
    void aKilledRunIsFinishedByTwoOthers() {
        createTarget();
        source.insert(
                "events_a", 3_000, i -> "{_id: %d, n: %d, cd: %s}".formatted(i, i, i % 9 == 0 ? "null" : i % 100));
        source.insert("events_b", 3_000, i -> "{_id: 'k%d', n: %d}".formatted(i, 3_000 + i));
        String job = "jobs: {it: {kind: copy, from: " + box.name
                + ".events_*, order_by: [cd, _id], chunk_size: 500, max_rate: %d}}";
        box.jobs(job.formatted(10));
        Program first = box.start("run", "it");
        eventually("some rows are sent", () -> box.rows("it") > 0);
        first.kill();
        assertThat(box.pg("SELECT job, target FROM tidemark.backfills_in_progress"))
                .isEqualTo("it|events");

        box.jobs(job.formatted(4_000));
        Program second = box.start("run", "it");
        box.succeed("run", "it");
        second.exited(0);

        assertEachOnce(6_000);
    }

    /** The ids are the same in both collections and in both types, so the key alone does not show what has landed. */
    @Test
    void lostRepliesNeitherDoubleNorLoseADocument() throws IOException {
        createTarget();
        source.insert("events_a", 1_000, i -> "{_id: %d, n: %d}".formatted(i, i));
        source.insert("events_b", 1_000, i -> "{_id: %d, n: %d}".formatted(i, 1_000 + i));
        source.insert("events_b", 1_000, i -> "{_id: '%d', n: %d}".formatted(i, 2_000 + i));
        Proxy proxy = box.closing(new Proxy(Servers.CLICKHOUSE_PORT));
        box.set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(proxy.port()));
        String job = "jobs: {it: {kind: copy, from: " + box.name + ".events_*, parallelism: 1%s}}";

        box.jobs(job.formatted(""));
        proxy.loseReplyTo("insert_deduplication_token");
        box.succeed("run", "it");
        assertThat(proxy.repliesLost()).isEqualTo(1);
        assertEachOnce(3_000);

        // Now in chunks, and into a target that has one document of each id.
        box.ch(
                "TRUNCATE events; \n TRUNCATE sums; \n INSERT INTO events SELECT toString(number), number FROM numbers(1000)");
        box.jobs(job.formatted(", chunk_size: 700, max_rate: 2000"));
        proxy.loseReplyTo("insert_deduplication_token");
        box.succeed("run", "it", "--again");
        assertThat(proxy.repliesLost()).isEqualTo(2);
        assertEachOnce(3_000);
    }

    private void createTarget() {
        box.ch("""
                CREATE TABLE events (_id String, n UInt32) ENGINE = MergeTree ORDER BY _id;
                CREATE TABLE sums (rows UInt64) ENGINE = MergeTree ORDER BY rows;
                CREATE MATERIALIZED VIEW sums_mv TO sums AS SELECT count() AS rows FROM events""");
    }

    private void assertEachOnce(int documents) {
        assertThat(box.ch("SELECT count(), uniqExact(n), (SELECT sum(rows) FROM sums) FROM events"))
                .isEqualTo(documents + "|" + documents + "|" + documents);
        assertThat(box.rows("it")).isEqualTo(documents);
        assertThat(box.pg("SELECT count(*) FROM tidemark.backfills_in_progress"))
                .isEqualTo("0");
    }
}
