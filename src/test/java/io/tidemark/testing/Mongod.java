package io.tidemark.testing;

import com.mongodb.MongoException;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.io.FileUtils;
import org.bson.Document;

/** A small mongod or mongos of a test's own, on a free loopback port, with failpoints. */
public final class Mongod implements AutoCloseable {
    public final int port = Servers.freePort();

    private final Path folder = Files.createTempDirectory("tidemark-mongod");
    private final Process process;
    private final MongoClient client = MongoClients.create("mongodb://" + address() + "/?directConnection=true");

    private Mongod(String program, List<String> options) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                Servers.home().resolve("mongodb/bin/" + program).toString(),
                "--bind_ip=127.0.0.1",
                "--port=" + port,
                "--nounixsocket",
                "--setParameter=enableTestCommands=1",
                "--setParameter=diagnosticDataCollectionEnabled=false"));
        command.addAll(options);
        process = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("log").toFile())
                .start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    }

    /** Returns at once; the first command waits for the server. */
    public static Mongod start(String... options) throws IOException {
        List<String> all = new ArrayList<>(List.of("--dbpath=.", "--wiredTigerCacheSizeGB=0.25", "--oplogSize=50"));
        all.addAll(List.of(options));
        return new Mongod("mongod", all);
    }

    public static Mongod router(String configServers) throws IOException {
        return new Mongod("mongos", List.of("--configdb=" + configServers));
    }

    public String address() {
        return "127.0.0.1:" + port;
    }

    /** A direct connection with no login, once the server answers. */
    public MongoClient client() {
        Program.eventually("mongod answers", () -> {
            if (!process.isAlive()) {
                throw new IllegalStateException(Files.readString(folder.resolve("log")));
            }
            try {
                return client.getDatabase("admin").runCommand(new Document("ping", 1)) != null;
            } catch (MongoException notYet) {
                return false;
            }
        });
        return client;
    }

    public Document admin(String command) {
        return client().getDatabase("admin").runCommand(Document.parse(command));
    }

    /** Makes this server the primary of a replica set, with followers that vote but never lead. */
    public void lead(String set, Mongod... followers) {
        List<String> members = new ArrayList<>(List.of("{_id: 0, host: '" + address() + "'}"));
        // Alone it is elected at once. It must not step down when a busy machine delays a heartbeat.
        String config =
                "{_id: '%s', version: %d, members: %s, settings: {electionTimeoutMillis: 600000, heartbeatIntervalMillis: 500}}";
        admin("{replSetInitiate: " + config.formatted(set, 1, members) + "}");
        Program.eventually("a primary", () -> admin("{hello: 1}").getBoolean("isWritablePrimary"));
        for (Mongod follower : followers) {
            follower.client();
            members.add("{_id: %d, host: '%s', priority: 0}".formatted(members.size(), follower.address()));
            admin("{replSetReconfig: " + config.formatted(set, 1_000 * members.size(), members) + "}");
            Program.eventually(
                    "it votes",
                    () -> admin("{replSetGetStatus: 1}").getInteger("votingMembersCount") == members.size());
        }
    }

    /** Sets a failpoint, at which the server waits until it is released. */
    public void hold(String failpoint, String data) {
        admin("{configureFailPoint: '%s', mode: 'alwaysOn', data: %s}".formatted(failpoint, data));
    }

    public void release(String failpoint) {
        admin("{configureFailPoint: '%s', mode: 'off'}".formatted(failpoint));
    }

    @Override
    public void close() throws IOException {
        client.close();
        process.destroyForcibly().onExit().join();
        FileUtils.deleteDirectory(folder.toFile());
    }
}
