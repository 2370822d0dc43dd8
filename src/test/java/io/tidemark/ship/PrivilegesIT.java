package io.tidemark.ship;

import static io.tidemark.testing.Command.tool;
import static org.assertj.core.api.Assertions.assertThat;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.tidemark.testing.ClickHouseServer;
import io.tidemark.testing.Command;
import io.tidemark.testing.Mongod;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.lang3.StringUtils;
import org.bson.Document;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Runs the jobs with no more than docs/privileges.md grants. */
class PrivilegesIT {
    private static final String MORE_JOBS = """
              visits-copy: {kind: copy, from: shop.visits, order_by: [page, _id], to: visits, columns: {id: _id}}
              sums-rebuild: {kind: rebuild, view: sums_view}
            """;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final int clickHousePort = Servers.freePort();

    @Test
    void theDocumentedGrantsAreEnough() throws Exception {
        Orders.create(box);
        box.jobs(Files.readString(box.folder.resolve("tidemark.yaml")) + MORE_JOBS);
        limitPostgres();
        limitRedis();
        limitMongo();
        startClickHouse();
        ch("CREATE DATABASE shop ENGINE = Atomic");
        ch("CREATE TABLE shop.visits (id String, page String) ENGINE = MergeTree ORDER BY id");

        useClickHouseAs("loader");
        Program load = box.succeed("run", "orders-backfill", "orders-totals", "visits-copy");
        assertThat(load.err()).doesNotContain("unknown");
        box.pg("UPDATE orders SET amount = 1, updated_at = now() WHERE id <= 10");
        box.succeed("run", "orders-sync", "orders-totals");
        ch("INSERT INTO shop.orders (id, country) VALUES (0, 'stray')");
        box.jobs("jobs: {orders-backfill: {kind: backfill, from: orders, source_keeps: forever}}");
        box.succeed("verify", "orders-backfill", "--repair");
        assertThat(ch("SELECT count(*), sum(id * amount) FROM shop.orders FINAL"))
                .isEqualTo(box.pg(Orders.CHECKSUM));
        assertThat(ch("SELECT page FROM shop.visits")).isEqualTo("home");
        Orders.assertTotalled(box);

        ch("CREATE TABLE shop.sums (page String, visits UInt64) ENGINE = SummingMergeTree ORDER BY page");
        ch(
                "CREATE MATERIALIZED VIEW shop.sums_view TO shop.sums AS SELECT page, count() AS visits FROM shop.visits GROUP BY page");
        useClickHouseAs("rebuilder");
        box.jobs("jobs:\n" + MORE_JOBS).succeed("run", "sums-rebuild");
        assertThat(ch("SELECT * FROM shop.sums FINAL")).isEqualTo("home|1");
    }

    /** The first block of code under a heading. */
    private static String documented(String heading) throws IOException {
        String section =
                StringUtils.substringAfter(Files.readString(Path.of("docs/privileges.md")), "# " + heading + "\n");
        return StringUtils.substringAfter(StringUtils.substringBetween(section, "```"), "\n");
    }

    /** Roles belong to the whole server, so this one takes the sandbox's name. */
    private void limitPostgres() throws IOException {
        box.pg("CREATE ROLE " + box.name + " LOGIN PASSWORD 'test'");
        box.closing(() -> box.pg("DROP OWNED BY " + box.name + " CASCADE; DROP ROLE " + box.name));
        box.pg(documented("PostgreSQL").replace("tidemark;", box.name + ";"));
        box.pg("GRANT CREATE ON SCHEMA public TO " + box.name);
        box.set(
                "TIDEMARK_POSTGRES_URL",
                box.postgresUrl(Servers.POSTGRES_PORT).replace("//test:", "//" + box.name + ":"));
    }

    private void limitRedis() throws IOException {
        int port = Servers.freePort();
        box.write("redis.conf", "bind 127.0.0.1\nport " + port + "\nuser default off\n" + documented("Redis"));
        box.closing(new Command(box.folder, tool("tools", "redis-server"), "redis.conf"))
                .printed("Ready to accept");
        box.set("TIDEMARK_REDIS_URL", "redis://tidemark:PASSWORD@127.0.0.1:" + port);
    }

    private void limitMongo() throws IOException {
        Mongod mongod = box.closing(Mongod.start("--auth"));
        mongod.admin("{createUser: 'test', pwd: 'test', roles: ['root']}");
        try (MongoClient root = MongoClients.create("mongodb://test:test@" + mongod.address())) {
            for (String command :
                    List.of(documented("MongoDB"), "{createUser: 'tidemark', pwd: 'test', roles: ['tidemark']}")) {
                root.getDatabase("admin").runCommand(Document.parse(command));
            }
            root.getDatabase("shop").getCollection("visits").insertOne(new Document("page", "home"));
        }
        box.set("TIDEMARK_MONGODB_URL", "mongodb://tidemark:test@" + mongod.address());
    }

    private void startClickHouse() throws IOException, InterruptedException {
        Files.createDirectories(box.folder.resolve("clickhouse/users.d"));
        box.write(
                "clickhouse/users.d/limited.xml",
                "<clickhouse><users>" + user("loader", "Backfill, sync and copy") + user("rebuilder", "Rebuild")
                        + "</users></clickhouse>");
        box.closing(new ClickHouseServer(box.folder, clickHousePort));
    }

    private static String user(String name, String heading) throws IOException {
        String grants = (documented("Every job") + documented(heading))
                .lines()
                .map(grant -> "<query>" + grant.replace(" TO tidemark;", "") + "</query>")
                .collect(Collectors.joining());
        return "<%s><password>test</password><networks><ip>127.0.0.1</ip></networks><grants>%s</grants></%1$s>"
                .formatted(name, grants);
    }

    private void useClickHouseAs(String user) {
        box.set("TIDEMARK_CLICKHOUSE_URL", "http://" + user + ":test@127.0.0.1:" + clickHousePort + "/shop");
    }

    private String ch(String sql) throws IOException, InterruptedException {
        return new Command(
                        box.folder,
                        tool("tools", "curl"),
                        "-sS",
                        "--fail-with-body",
                        "--noproxy",
                        "*",
                        "http://test:test@127.0.0.1:" + clickHousePort,
                        "--data-binary",
                        sql)
                .succeeded()
                .replace('\t', '|');
    }
}
