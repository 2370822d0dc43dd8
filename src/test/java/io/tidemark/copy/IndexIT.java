package io.tidemark.copy;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.tidemark.testing.Mongod;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Index builds on a single server, which failpoints hold at a known place. */
class IndexIT {
    static final String SCAN = "hangIndexBuildDuringCollectionScanPhaseAfterInsertion";
    static final String WRITE = "hangIndexBuildDuringBulkLoadPhase";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Shown shown = new Shown(box, "it");

    @Test
    void aRunBuildsTheIndexAndShowsEachStepThoughTheSocketTimesOut() throws Exception {
        Mongod server = box.closing(Mongod.start());
        Source source = fill(server.client());
        box.set("TIDEMARK_MONGODB_URL", "mongodb://" + server.address() + "/?socketTimeoutMS=5000");
        server.hold(SCAN, "{fieldsToMatch: {_id: 1540}}");
        Program run = box.start("run", "it");

        assertThat(shown.until(
                        run,
                        detail -> detail.path("place").asInt() == 2
                                && (detail.path("done").asInt() >= 540 || detail.hasNonNull("error"))))
                .startsWith(
                        "building the {cd:1,_id:1} index on events_b, collection 2 of 2 · step 1 of 4: scanning documents · 54% (540 / 1,000) · waiting ");
        shown.until(run, detail -> detail.path("waited_seconds").asInt() >= 6);
        JsonNode status = box.succeed("status", "it", "--json").json();
        assertThat(status.get("state").asText()).isEqualTo("running");
        assertThat(status.get("phase").asText()).isEqualTo("indexing");
        assertThat(status.get("fraction").asDouble()).isEqualTo(0.54);
        assertThat(status.at("/detail/step").asInt()).isEqualTo(1);
        assertThat(status.at("/detail/collection").asText()).isEqualTo("events_b");
        Program.eventually("the progress bar shows it", () -> run.err().contains("54%  indexing"));

        server.hold(WRITE, "{iteration: 250, indexNames: ['cd_1__id_1']}");
        server.release(SCAN);
        assertThat(shown.until(
                        run,
                        detail -> detail.path("step").asInt() == 3
                                && detail.path("done").asInt() >= 250))
                .contains("step 3 of 4: writing index keys · 25% (250 / 1,000)");

        server.release(WRITE);
        run.exited(0);
        assertThat(box.ch("SELECT count(), uniqExact(_id) FROM events")).isEqualTo("2000|2000");

        // MongoDB cannot index two arrays of one document.
        source.insert("events_b", "{_id: 9999, x: [1], y: [2]}");
        box.jobs("jobs: {it: {kind: copy, from: %s.events_b, order_by: [x, y]}}".formatted(box.name));
        server.hold(SCAN, "{fieldsToMatch: {_id: 1540}}");
        Program failing = box.start("run", "it", "--again");
        shown.until(failing, Shown::isReading);
        server.release(SCAN);
        assertThat(failing.exited(1).err()).contains("cannot build the index {x:1,y:1,_id:1}", "parallel arrays");
        assertThat(shown.now().path("detail").isNull())
                .as("a build that failed is shown no more")
                .isTrue();
    }

    @Test
    void aReaderWithoutPrivilegesJoinsABuildInFlightAndIsToldWhyItSeesNoProgress() throws Exception {
        Mongod server = box.closing(Mongod.start("--auth"));
        server.admin("{createUser: 'root', pwd: 'test', roles: ['root']}");
        MongoClient root = box.closing(MongoClients.create("mongodb://root:test@" + server.address()));
        Source admin = new Source(root.getDatabase("admin"));
        admin.run("{createUser: 'reader', pwd: 'p@ss:w/rd', roles: [{role: 'read', db: '%s'}]}".formatted(box.name));
        Source source = fill(root);
        box.set("TIDEMARK_MONGODB_URL", "mongodb://reader:p@ss:w/rd@" + server.address());

        admin.run("{configureFailPoint: '%s', mode: 'alwaysOn', data: {fieldsToMatch: {_id: 500}}}".formatted(SCAN));
        CompletableFuture<Void> theirs = CompletableFuture.runAsync(
                () -> source.run("{createIndexes: 'events_a', indexes: [{key: {cd: 1.0, _id: 1.0}, name: 'theirs'}]}"),
                Thread.ofPlatform()::start);
        Program.eventually(
                "the index is listed",
                () -> source.get("events_a")
                                .listIndexes()
                                .into(new ArrayList<>())
                                .size()
                        == 2);

        JsonNode listed = box.succeed("indexes", "it", "--json").json();
        assertThat(listed.findValuesAsText("state")).containsExactly("building", "missing");
        assertThat(listed.at("/0/build/error").asText()).contains("not authorized", "inprog");

        Program build = box.start("indexes", "it", "--build");
        assertThat(shown.until(build, Shown::isReading))
                .contains("collection 1 of 2 · progress unknown: MongoDB: not authorized");

        admin.run("{configureFailPoint: '%s', mode: 'off'}".formatted(SCAN));
        theirs.join();
        assertThat(build.exited(2).err())
                .contains("cannot build the index {cd:1,_id:1} on " + box.name + ".events_b", "not authorized")
                .doesNotContain("w/rd");
    }

    @Test
    void trustsTheCaFileAndNoStranger() throws Exception {
        String pem = box.folder.resolve("server.pem").toString();
        assertThat(new ProcessBuilder(
                                Servers.home().resolve("tools/bin/openssl").toString(),
                                "req",
                                "-x509",
                                "-newkey",
                                "ec",
                                "-pkeyopt",
                                "ec_paramgen_curve:P-256",
                                "-noenc",
                                "-days",
                                "2",
                                "-subj",
                                "/CN=test",
                                "-addext",
                                "subjectAltName=IP:127.0.0.1",
                                "-keyout",
                                pem,
                                "-out",
                                pem)
                        .start()
                        .waitFor())
                .isZero();
        String certificate = Files.readString(Path.of(pem)).replaceFirst("(?s).*(?=-----BEGIN CERT)", "");
        String ca = box.write("ca.pem", certificate).toString();
        Mongod server = box.closing(Mongod.start(
                "--tlsMode=allowTLS",
                "--tlsCertificateKeyFile=" + pem,
                "--tlsCAFile=" + ca,
                "--tlsAllowConnectionsWithoutCertificates"));
        fill(server.client());
        box.set("TIDEMARK_MONGODB_URL", "mongodb://" + server.address() + "/?tls=true");

        assertThat(box.run("indexes", "it").exited(1).err())
                .contains("no server answers: " + server.address(), "certification path");

        box.set("TIDEMARK_CA_FILE", ca);
        assertThat(box.succeed("indexes", "it", "--build").out()).contains("2 of 2 indexes are ready");
    }

    private Source fill(MongoClient client) {
        Source source = new Source(client.getDatabase(box.name));
        source.insert("events_a", 1_000, i -> "{_id: %d, cd: %d}".formatted(i, -i));
        source.insert("events_b", 1_000, i -> "{_id: %d, cd: %d}".formatted(1_000 + i, -i));
        box.jobs("jobs: {it: {kind: copy, from: %s.events_*, order_by: [cd, _id]}}".formatted(box.name));
        return source;
    }
}
