package io.tidemark.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.networknt.schema.InputFormat;
import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class InitIT {
    private static final Path SCHEMA = Path.of("docs/tidemark.schema.json");

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void writesAFileThatPlanAcceptsAndOverwritesNothing() throws IOException {
        box.pg("""
                CREATE TABLE orders (id bigint PRIMARY KEY, day date, amount numeric(10, 2), updated_at timestamptz);
                CREATE SCHEMA shop; CREATE TABLE shop.orders (id bigint PRIMARY KEY) PARTITION BY HASH (id);
                CREATE TABLE shop.part PARTITION OF shop.orders FOR VALUES WITH (MODULUS 1, REMAINDER 0);
                CREATE TABLE "Größe: #1\\\n${HOME}" (id int PRIMARY KEY);
                CREATE TABLE keyless (line text)
                """);
        box.ch("""
                CREATE TABLE events (id UInt64) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE latest (id UInt64) ENGINE = ReplacingMergeTree ORDER BY id;
                CREATE MATERIALIZED VIEW `latest view` TO latest AS SELECT id FROM events
                """);
        String mongoUrl = "mongodb://127.0.0.1:" + Servers.MONGODB_PORT + "/" + box.name;
        MongoClient mongo = box.closing(MongoClients.create(mongoUrl));
        box.set("TIDEMARK_MONGODB_URL", mongoUrl).closing(mongo.getDatabase(box.name)::drop);
        mongo.getDatabase(box.name).getCollection("visits").insertOne(new Document("page", "/"));

        JsonNode written = box.succeed("init", "--json").json();

        List<String> ready = List.of(
                "Gr_e_1_HOME_-backfill", "orders-backfill", "orders_2-backfill", "latest_view-rebuild", "visits-copy");
        assertThat(written.get("jobs")).map(JsonNode::asText).containsExactlyInAnyOrderElementsOf(ready);
        assertThat(written.get("suggested"))
                .map(JsonNode::asText)
                .containsExactlyInAnyOrder("keyless-backfill", "orders-sync", "orders-totals", "hooks");
        assertThat(box.pg("SELECT to_regnamespace('tidemark') IS NULL")).isEqualTo("t");
        assertThat(box.succeed("plan", "--json").json().findValuesAsText("job"))
                .containsExactlyInAnyOrderElementsOf(ready);

        String file = Files.readString(box.folder.resolve("tidemark.yaml"));
        assertThat(box.run("init").exited(2).err()).contains("tidemark.yaml exists already");
        assertThat(box.folder.resolve("tidemark.yaml")).hasContent(file);

        String uncommented = file.replaceAll("(?m)^  # (?=\\S+:$|  \\w)", "  ");
        assertThat(schema().validate(uncommented, InputFormat.YAML)).isEmpty();
        box.set("HOOK_SECRET", "a secret").jobs(uncommented).succeed("plan", "orders-totals");
        assertThat(box.folder.resolve("tidemark.schema.json"))
                .as("after a change of keys: tidemark schema > " + SCHEMA)
                .hasSameTextualContentAs(SCHEMA);
    }

    @Test
    void anEmptyDatabaseGivesAFileWithNoJobs() {
        box.set("TIDEMARK_MONGODB_URL", "").succeed("init", "--jobs", "other.yaml");
        assertThat(box.succeed("plan", "--jobs", "other.yaml", "--json").json()).isEmpty();
    }

    @Test
    void theSchemaAcceptsTheExampleAndFindsMistakes() throws IOException {
        Schema schema = schema();
        assertThat(schema.validate(Files.readString(Path.of("examples/tidemark.yaml")), InputFormat.YAML))
                .isEmpty();
        assertThat(schema.validate(
                        "jobs: {a: {kind: backfill, from: t, key: id, max_rate: '${RATE}', enabled: true}}",
                        InputFormat.YAML))
                .isEmpty();
        for (String keys : List.of(
                "kind: backfil, from: t",
                "kind: backfill",
                "kind: backfill, from: t, view: v",
                "kind: backfill, from: t, max_rate: fast",
                "kind: backfill, from: t, since: {last: 1d}")) {
            assertThat(schema.validate("jobs: {a: {" + keys + "}}", InputFormat.YAML))
                    .as(keys)
                    .isNotEmpty();
        }
    }

    private static Schema schema() throws IOException {
        return SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_7)
                .getSchema(Files.readString(SCHEMA), InputFormat.JSON);
    }
}
