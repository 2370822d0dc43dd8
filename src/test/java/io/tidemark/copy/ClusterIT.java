package io.tidemark.copy;

import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.WriteConcern;
import io.tidemark.testing.Mongod;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import org.bson.BsonDocument;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Two shards behind mongos, and a replica set. They are slow to start, so each has one test that does all. */
class ClusterIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Shown shown = new Shown(box, "it");

    @Test
    void buildsAndCopiesThroughMongos() throws Exception {
        Mongod config = box.closing(Mongod.start("--configsvr", "--replSet=config"));
        Mongod one = box.closing(Mongod.start("--shardsvr", "--replSet=s0"));
        Mongod other = box.closing(Mongod.start("--shardsvr", "--replSet=s1"));
        config.lead("config");
        Mongod router = box.closing(Mongod.router("config/" + config.address()));
        one.lead("s0");
        other.lead("s1");
        router.admin("{addShard: 's0/%s'}".formatted(one.address()));
        router.admin("{addShard: 's1/%s'}".formatted(other.address()));
        router.admin("{balancerStop: 1}");
        router.admin("{enableSharding: 'shop', primaryShard: 's0'}");
        router.admin("{shardCollection: 'shop.events', key: {n: 1}}");
        router.admin("{split: 'shop.events', middle: {n: 1000}}");
        router.admin("{moveChunk: 'shop.events', find: {n: 1000}, to: 's1'}");
        Source source = new Source(router.client().getDatabase("shop"));
        // Across shards an _id need not be unique, so here every key of the index is two documents'.
        source.insert(
                "events", 2_000, n -> "{_id: %d, n: %d, cd: %s}".formatted(n % 1_000, n, n % 5 == 0 ? "null" : n % 10));

        box.jobs("jobs: {it: {kind: copy, from: shop.events, order_by: cd, chunk_size: 500, max_rate: 1004}}");
        box.set("TIDEMARK_MONGODB_URL", "mongodb://" + router.address() + "/?serverSelectionTimeoutMS=60000");
        one.hold(IndexIT.SCAN, "{fieldsToMatch: {n: 800}}");
        other.hold(IndexIT.SCAN, "{fieldsToMatch: {n: 1300}}");
        Program run = box.start("run", "it");
        shown.until(
                run,
                detail -> detail.path("done").asInt() == 300
                        && detail.path("shards").asInt() == 2);
        Program.eventually(
                "s1 is the slowest",
                () -> shown.now()
                        .path("message")
                        .asText()
                        .contains("30% (300 / 1,000) · slowest of 2 shards still building: s1"));
        other.release(IndexIT.SCAN);
        assertThat(shown.until(
                        run,
                        detail -> detail.path("done").asInt() == 800
                                && detail.path("shards").asInt() == 1))
                .contains("80% (800 / 1,000) · 1 shard still building: s0");
        one.release(IndexIT.SCAN);
        run.exited(0);
        assertThat(box.ch("SELECT count(), uniqExact(n) FROM events")).isEqualTo("2000|2000");
    }

    @Test
    void waitsForASecondarysBuilderAndHoldsWhileItLags() throws Exception {
        Mongod primary = box.closing(Mongod.start("--replSet=set"));
        Mongod secondary = box.closing(Mongod.start("--replSet=set"));
        primary.lead("set", secondary);
        Source source = new Source(primary.client().getDatabase("shop").withWriteConcern(WriteConcern.W2));
        source.insert("events", 1_000, n -> "{_id: %d, cd: %d}".formatted(n, -n));
        box.jobs("jobs: {it: {kind: copy, from: shop.events, order_by: cd, max_replica_lag: 1s}}");
        String url = "mongodb://" + primary.address() + "/?replicaSet=set&serverSelectionTimeoutMS=60000";

        secondary.hold(IndexIT.SCAN, "{fieldsToMatch: {_id: 600}}");
        Program dryRun = box.set("TIDEMARK_MONGODB_URL", url + "&readPreference=secondary")
                .start("run", "it", "--dry-run");
        // A secondary stores documents in an order of its own, so it stops at any count.
        assertThat(shown.until(dryRun, detail -> detail.path("total").asInt() > 0))
                .contains("step 1 of 4: scanning documents", "/ 1,000)");
        secondary.release(IndexIT.SCAN);
        assertThat(dryRun.exited(0).out()).contains("converted 1,000 of about 1,000 documents");
        assertThat(box.ch("SHOW TABLES")).isEmpty();

        secondary.hold("stopReplProducer", "{}");
        Source unsafe = new Source(source.database().withWriteConcern(WriteConcern.W1));
        Program.eventually("the secondary is behind", () -> {
            unsafe.insert("noise", "{}");
            BsonDocument writes = primary.admin("{hello: 1}").toBsonDocument().getDocument("lastWrite");
            return writes.getDateTime("lastWriteDate").getValue()
                            - writes.getDateTime("majorityWriteDate").getValue()
                    > 1_000;
        });
        Program run = box.set("TIDEMARK_MONGODB_URL", url).start("run", "it");
        Program.eventually("the run holds", () -> run.err().contains("over max_replica_lag (1s)"));
        assertThat(box.rows("it")).isZero();
        secondary.release("stopReplProducer");
        run.exited(0);
        assertThat(box.ch("SELECT count(), uniqExact(_id) FROM events")).isEqualTo("1000|1000");
    }
}
