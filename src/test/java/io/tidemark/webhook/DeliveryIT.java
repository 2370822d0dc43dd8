package io.tidemark.webhook;

import static io.tidemark.testing.Program.eventually;
import static io.tidemark.webhook.Hooks.endpoint;
import static io.tidemark.webhook.Hooks.events;
import static io.tidemark.webhook.Hooks.job;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.standardwebhooks.Webhook;
import com.standardwebhooks.exceptions.WebhookVerificationException;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import io.tidemark.webhook.Receiver.Hook;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.PemKeyCertOptions;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What endpoints receive, and what follows from their answers. One process serves a job for each test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class DeliveryIT {
    private static final String OLD_SECRET = "whsec_dGhlLW9sZC1zZWNyZXQtMDEyMzQ1Njc4OQ==";
    private static final String PATIENT = "timeout: 3m";

    private Hooks hooks;
    private Receiver receiver;
    private Receiver secure;

    @BeforeAll
    void serve() throws Exception {
        hooks = new Hooks();
        receiver = hooks.receiver;
        secure = hooks.box.closing(secureReceiver(hooks.box));
        hooks.box.pg(Files.readString(Path.of("workloads/builds.postgres.sql"))
                .replace(":rows", "200")
                .replace("VACUUM", ""));
        hooks.box.pg(Files.readString(Path.of("examples/hooks.postgres.sql")));
        hooks.box.pg("""
                CREATE VIEW "Odd Rows" AS
                SELECT id, status, 1 / (id - 2) AS "1/(id - ""2"")?", repeat('é', CASE WHEN id = 3 THEN 6000000 WHEN id >= 100 THEN 500000 ELSE 1 END) AS text
                FROM things UNION ALL SELECT 4::bigint, 'twin', 0, '';
                CREATE VIEW widened AS SELECT id, status, at FROM things;
                CREATE TABLE web_hooks (id int PRIMARY KEY, project_id bigint, url text, secret text, previous_secret text)""");
        String table = "endpoints: {from: web_hooks, match: project_id}, " + PATIENT;
        hooks.serve(
                """
                  builds:
                    kind: webhook
                    from: build_hook_payloads
                    key: build_id
                    snapshot: [build_status, build_started_at, build_finished_at, build_duration, build_queued_duration, build_failure_reason]
                    iso: [build_created_at, build_started_at, build_finished_at]
                    headers: {X-Event: Job Hook}
                    endpoints: [{url: "http://ci:pass%%40word@127.0.0.1:%d/builds?token=in-the-url", secret: "${SECRET}", previous_secret: %s}]
                """.formatted(receiver.port, OLD_SECRET),
                job("retried", "retries: [20ms, 40ms], " + PATIENT),
                job("asked", "retries: [10ms, 10ms, 10ms], max_retry_after: 2s, " + PATIENT),
                job("rested", "retries: [1h], concurrency: 1, " + PATIENT),
                job("probed", "retries: [" + "100ms, ".repeat(500) + "], concurrency: 4, " + PATIENT),
                job("poisoned", "retries: [" + "10ms, ".repeat(19) + "1h], concurrency: 1, " + PATIENT),
                job("redirected", "retries: [10ms], " + PATIENT),
                job("talkative", PATIENT),
                job("hinted", "retries: [1h], " + PATIENT),
                job("garbled", "retries: [10ms], " + PATIENT),
                job("widened", "from: widened, snapshot: [status, at], optional: [at], iso: [at], " + PATIENT),
                job("silent", "timeout: 300ms, retries: [10ms]"),
                job("late", "grace: 1h"),
                job("gone", "grace: 1s"),
                job("odd", "from: '\"Odd Rows\"', " + PATIENT),
                job(
                        "shared",
                        "concurrency: 8, " + PATIENT
                                + ", endpoints: [%s, %s]".formatted(endpoint("stuck"), endpoint("brisk"))),
                job("matched", table + ", allow_networks: [127.0.0.1/32]"),
                job("guarded", table),
                job("secure", "retries: [10ms], " + PATIENT + """
                        , endpoints: [{name: right, url: 'https://localhost:%1$d/secure', secret: '${SECRET}'},
                            {name: wrong, url: 'https://127.0.0.1:%1$d/wrong', secret: '${SECRET}'}]""".formatted(secure.port)));
    }

    private static Receiver secureReceiver(Sandbox box) throws Exception {
        String request = Servers.home().resolve("tools/bin/openssl") + " req -x509 -newkey rsa:2048 -noenc -days 2"
                + " -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem";
        Process openssl = new ProcessBuilder(request.split(" ", -1))
                .directory(box.folder.toFile())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        assertThat(openssl.waitFor()).isZero();
        box.set("TIDEMARK_CA_FILE", box.folder.resolve("cert.pem").toString());
        return new Receiver(new HttpServerOptions()
                .setSsl(true)
                .setKeyCertOptions(new PemKeyCertOptions()
                        .setKeyPath(box.folder.resolve("key.pem").toString())
                        .setCertPath(box.folder.resolve("cert.pem").toString())));
    }

    @AfterAll
    void stop() throws Exception {
        hooks.close();
    }

    @Test
    void theBodyIsTheRowUnderItsSnapshotSignedWithBothSecrets() throws Exception {
        String id = hooks.box.pg("SELECT min(id) FROM p_ci_builds WHERE status = 'success' AND runner_id > 0");
        String snapshot = """
                {"build_id": %s, "build_status": "running \\"ü\\"", "build_started_at": "2026-03-01T12:00:05.678+02:00",
                 "build_finished_at": null, "build_duration": 0.10000000000000000001, "build_queued_duration": 7, "build_failure_reason": null}
                """.formatted(id);
        hooks.queue("builds", "[" + snapshot + "]");

        Hook hook = receiver.await("/builds?token=in-the-url", 1).getFirst();
        ObjectMapper json = new ObjectMapper();
        ObjectNode expected = (ObjectNode)
                json.readTree(hooks.box.pg("SELECT to_json(v) FROM build_hook_payloads v WHERE build_id = " + id));
        expected.setAll((ObjectNode) json.readTree(snapshot));
        expected.put("build_started_at_iso", "2026-03-01T10:00:05Z")
                .putNull("build_finished_at_iso")
                .put(
                        "build_created_at_iso",
                        hooks.box.pg(
                                "SELECT to_char(created_at, 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"') FROM p_ci_builds WHERE id = "
                                        + id));
        assertThat(hook.json()).isEqualTo(expected);
        assertThat(hook.json().at("/runner/tags/0").asText()).isEqualTo("linux");
        assertThat(hook.body()).contains("0.10000000000000000001").containsOnlyOnce("\"build_status\"");
        assertThat(hook.header("x-event")).isEqualTo("Job Hook");
        assertThat(hook.header("authorization")).isEqualTo("Basic Y2k6cGFzc0B3b3Jk");
        new Webhook(Hooks.SECRET).verify(hook.body(), hook.headers());
        new Webhook(OLD_SECRET).verify(hook.body(), hook.headers());
        assertThatThrownBy(() -> new Webhook(Hooks.SECRET).verify(hook.body() + " ", hook.headers()))
                .isInstanceOf(WebhookVerificationException.class);

        eventually("the call is counted", () -> hooks.box.rows("builds") == 1);
        String plan = hooks.box.succeed("plan", "builds").out();
        assertThat(plan).contains("build_hook_payloads").doesNotContain("scans a whole table");
        assertThat(hooks.status("builds") + hooks.metrics() + hooks.server.err() + plan)
                .doesNotContain("in-the-url", "pass%40word", Hooks.SECRET, OLD_SECRET);
    }

    @Test
    void anExhaustedEventIsARejectAndKeepsItsIdThroughRetriesAndReplay() throws Exception {
        receiver.on("/retried", hook -> hook.answer(500));
        hooks.queue("retried", events(1, 1));
        assertThat(hooks.awaitRejects("retried", 1))
                .singleElement()
                .asString()
                .startsWith("1 event ")
                .contains("to retried", "3 attempts", "HTTP 500");
        assertThat(receiver.at("/retried")).hasSize(3);

        receiver.release("/retried");
        hooks.box.succeed("rejects", "retried", "--retry");
        receiver.awaitDelivered("/retried", 1);
        List<Hook> calls = receiver.await("/retried", 4);
        assertThat(calls.stream()
                        .map(hook -> hook.header("webhook-id") + hook.body())
                        .distinct())
                .hasSize(1);
        new Webhook(Hooks.SECRET).verify(calls.getLast().body(), calls.getLast().headers());
        assertThat(hooks.rejects("retried")).isEmpty();
        assertThat(hooks.box.state("retried")).isEqualTo("running");
    }

    @Test
    void retryAfterIsRespectedInSecondsOrAsADateAndCapped() {
        AtomicInteger call = new AtomicInteger();
        receiver.on("/asked", hook -> {
            String inTwoSeconds = DateTimeFormatter.RFC_1123_DATE_TIME.format(
                    Instant.ofEpochMilli(hook.millis()).plusSeconds(2).atOffset(ZoneOffset.UTC));
            hook.response()
                    .putHeader(
                            "Retry-After",
                            List.of("1", inTwoSeconds, "31536000", "").get(call.get()));
            hook.answer(call.incrementAndGet() < 4 ? 429 : 200);
        });
        hooks.queue("asked", events(1, 1));
        List<Hook> calls = receiver.await("/asked", 4);
        assertThat(calls.get(1).millis() - calls.get(0).millis()).isGreaterThanOrEqualTo(1_000);
        assertThat(calls.get(2).millis()).isGreaterThanOrEqualTo(calls.get(1).millis() / 1_000 * 1_000 + 2_000);
        assertThat(calls.get(3).millis() - calls.get(2).millis()).isGreaterThanOrEqualTo(2_000);
    }

    @Test
    void anEndpointThatKeepsFailingIsRested() throws Exception {
        receiver.on("/rested", hook -> hook.answer(503));
        hooks.queue("rested", events(1, 100));
        eventually("it rests", () -> hooks.endpointState("rested").equals("resting"));
        JsonNode status = hooks.status("rested");
        assertThat(receiver.at("/rested")).hasSize(5);
        assertThat(status.get("message").asText()).contains("rested is resting", "HTTP 503");
        assertThat(status.at("/gauges/backlog_events").asInt()).isEqualTo(100);
    }

    @Test
    void aRestedEndpointIsProbedOneCallAtATimeUntilItRecovers() throws Exception {
        receiver.on("/probed", hook -> hook.answer(503));
        hooks.queue("probed", events(1, 200));
        receiver.await("/probed", 12);
        receiver.hold("/probed");
        eventually(
                "a probe waits",
                () -> hooks.endpointState("probed").equals("probing")
                        && !receiver.open("/probed").isEmpty());
        assertThat(receiver.open("/probed")).hasSize(1);
        receiver.release("/probed");
        receiver.awaitDelivered("/probed", 200);
    }

    @Test
    void eventsThatAlwaysFailDoNotStopTheOthers() {
        receiver.on("/poisoned", hook -> hook.answer(hook.id() <= 10 ? 500 : 200));
        hooks.queue("poisoned", events(1, 100));
        receiver.awaitDelivered("/poisoned", 90);
    }

    @Test
    void aRedirectIsAFailureAndIsNotFollowed() {
        receiver.on("/redirected", hook -> {
            hook.response().putHeader("Location", receiver.url() + "/private");
            hook.answer(307);
        });
        hooks.queue("redirected", events(1, 1));
        assertThat(hooks.awaitRejects("redirected", 1).getFirst()).contains("HTTP 307", "not followed");
        assertThat(receiver.at("/private")).isEmpty();
    }

    @Test
    void aReplyOfFiftyMegabytesIsCutShortAndTheAttemptCounts() {
        receiver.on("/talkative", hook -> {
            // The rest never comes, so only a capped read can end the call.
            var _ = hook.response().putHeader("Content-Length", "50000000").write(Buffer.buffer(new byte[100_000]));
        });
        hooks.queue("talkative", events(1, 1));
        eventually("the call is counted", () -> hooks.box.rows("talkative") == 1);
        eventually("the connection is closed", () -> receiver.open("/talkative").isEmpty());
        assertThat(receiver.at("/talkative")).hasSize(1);
    }

    @Test
    void interimRepliesAreSkippedAndOneThatIsNotHttpIsAFailure() {
        receiver.on("/hinted", hook -> hook.answerRaw("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\nthanks"));
        receiver.on("/garbled", hook -> hook.answerRaw("220 mail ready\r\n"));
        hooks.queue("hinted", events(1, 1));
        hooks.queue("garbled", events(1, 1));

        eventually("the call is counted", () -> hooks.box.rows("hinted") == 1);
        assertThat(hooks.awaitRejects("garbled", 1)).hasSize(1);
        assertThat(hooks.box.rows("garbled")).isZero();
    }

    @Test
    void aFieldThatIsLeftOutIsTheRowsAndBodiesFollowTheViewsColumns() {
        hooks.queue("widened", """
                [{"id": 1, "status": "a"}, {"id": 2, "status": "b", "at": "2027-01-02 09:30:07 UTC"}]""");
        assertThat(receiver.await("/widened", 2)).map(Hook::body).containsExactlyInAnyOrder("""
                        {"id":1,"status":"a","at":"2030-01-01T00:00:00+00:00","at_iso":"2030-01-01T00:00:00Z"}""", """
                        {"id":2,"status":"b","at":"2027-01-02 09:30:07 UTC","at_iso":"2027-01-02T09:30:07Z"}""");

        hooks.box.pg("CREATE OR REPLACE VIEW widened AS SELECT id, status, at, project_id FROM things");
        eventually("a body has the new column", () -> {
            hooks.post("widened", events(3, 3));
            return receiver.at("/widened").stream().anyMatch(hook -> hook.json().has("project_id"));
        });
    }

    @Test
    void aCallEndsAtItsDeadline() {
        receiver.hold("/silent");
        hooks.queue("silent", events(1, 1));
        assertThat(hooks.awaitRejects("silent", 1).getFirst()).contains("no reply within 300ms");
        eventually("its connections are closed", () -> receiver.open("/silent").isEmpty());
    }

    @Test
    void aRowThatCommitsLateIsFoundAndOneThatNeverComesIsDropped() throws Exception {
        Connection slow = hooks.box.connection();
        Sandbox.query(slow, "BEGIN; INSERT INTO things (id) VALUES (30000)");
        hooks.queue(
                "late", events(30_000, 30_000).replace("]", "," + events(1, 1).substring(1)));
        receiver.awaitDelivered("/late", 1);
        Sandbox.query(slow, "COMMIT");
        receiver.awaitDelivered("/late", 2);

        long before = System.currentTimeMillis();
        hooks.queue("gone", events(40_000, 40_002));
        eventually("they are dropped", () -> hooks.gauge("gone", "dropped_events") == 3);
        assertThat(System.currentTimeMillis() - before).isGreaterThanOrEqualTo(1_000);
        assertThat(hooks.gauge("gone", "backlog_events")).isZero();
        assertThat(hooks.gauge("gone", "backlog_bytes")).isZero();
        assertThat(receiver.at("/gone")).isEmpty();
    }

    @Test
    void rowsThatCannotBeSentAreRejectsAndLargeOnesGoThrough() {
        hooks.queue("odd", events(1, 5));
        hooks.queue("odd", events(100, 119));
        receiver.await("/odd", 22);
        assertThat(hooks.awaitRejects("odd", 3))
                .anyMatch(reject -> reject.matches("2 event.*division by zero"))
                .anyMatch(reject -> reject.matches("3 event.*over the limit of 10 MB"))
                .anyMatch(reject -> reject.matches("4 event.*several rows.*"));
        assertThat(receiver.at("/odd")).hasSize(22).allSatisfy(hook -> {
            assertThat(hook.json().get("text").asText()).isEqualTo("é".repeat(hook.id() < 100 ? 1 : 500_000));
            assertThat(hook.json().has("1/(id - \"2\")?")).isTrue();
        });
    }

    @Test
    void aStuckEndpointDelaysNoOtherAndEventsAreStoredOnceForBoth() throws Exception {
        receiver.hold("/stuck");
        receiver.hold("/brisk");
        hooks.queue("shared", events(1, 6_000));
        receiver.await("/stuck", 4);
        receiver.await("/brisk", 4);
        assertThat(hooks.gauge("shared", "backlog_bytes")).isLessThan(6_000 * 35);

        receiver.release("/brisk");
        receiver.awaitDelivered("/brisk", 6_000);
        assertThat(receiver.at("/stuck")).hasSize(4);
        assertThat(hooks.gauge("shared", "backlog_events")).isEqualTo(6_000);

        receiver.release("/stuck");
        receiver.awaitDelivered("/stuck", 6_000);
        hooks.awaitEmpty("shared");
        assertThat(receiver.at("/brisk")).hasSize(6_000);
        assertThat(hooks.gauge("shared", "backlog_bytes")).isZero();
    }

    @Test
    void endpointsFromATableGetTheirOwnRowsAndFollowEdits() throws Exception {
        hooks.box.pg("""
                INSERT INTO web_hooks VALUES (1, 1, '%1$s/one', '%2$s', '%3$s'), (2, 1, '%1$s/held', NULL, NULL),
                  (3, 2, '%1$s/two', 'plain text', NULL), (4, 3, 'ftp://secret-host/', '', NULL), (5, 4, '%1$s/deleted', '', NULL)
                """.formatted(receiver.url(), Hooks.SECRET, OLD_SECRET));
        receiver.hold("/held");
        receiver.hold("/deleted");
        hooks.queue("matched", events(10, 2_009).replaceAll("\\{\"id\":\\d*[5-9],[^}]*},", ""));
        receiver.awaitDelivered("/one", 200);
        receiver.awaitDelivered("/two", 200);
        assertThat(receiver.delivered("/one")).allMatch(id -> id % 10 == 1);
        Hook one = receiver.at("/one").element();
        new Webhook(OLD_SECRET).verify(one.body(), one.headers());
        Hook two = receiver.at("/two").element();
        new Webhook("plain text".getBytes(StandardCharsets.UTF_8)).verify(two.body(), two.headers());
        assertThat(hooks.awaitRejects("matched", 200).getFirst())
                .contains("project_id=3 #4", "url is not")
                .doesNotContain("secret-host");

        hooks.box.pg("UPDATE web_hooks SET url = url || '-moved' WHERE id = 2; DELETE FROM web_hooks WHERE id = 5");
        receiver.release("/held");
        receiver.release("/deleted");
        eventually("all is sent or dropped", () -> hooks.gauge("matched", "backlog_events") == 0);
        assertThat(receiver.at("/held-moved"))
                .isNotEmpty()
                .hasSize(200 - receiver.at("/held").size());
        assertThat(hooks.gauge("matched", "dropped_events"))
                .isPositive()
                .isEqualTo(200 - receiver.at("/deleted").size());
    }

    @Test
    void aUrlFromATableCannotReachLoopbackHoweverItIsSpelled() {
        hooks.box.pg("""
                INSERT INTO web_hooks SELECT 100 + n, 7, 'http://' || host || ':%d/guarded', 's'
                FROM unnest(ARRAY['127.0.0.1', 'localhost', '[::ffff:127.0.0.1]', '[::ffff:7f00:1]', '2130706433']) WITH ORDINALITY h(host, n)
                """.formatted(receiver.port));
        hooks.queue("guarded", events(7, 7));
        assertThat(hooks.get("/api/jobs/guarded/plan"))
                .contains("web_hooks needs an index that finds rows by project_id");
        assertThat(hooks.awaitRejects("guarded", 5)).allMatch(reject -> reject.contains("is not public"));
        assertThat(receiver.at("/guarded")).isEmpty();
    }

    @Test
    void tlsTrustsTheCaFileAndChecksTheHostName() {
        hooks.queue("secure", events(1, 1));
        assertThat(secure.await("/secure", 1).getFirst().header("host")).isEqualTo("localhost:" + secure.port);
        assertThat(hooks.awaitRejects("secure", 1))
                .singleElement()
                .asString()
                .contains("to wrong", "subject alternative");
        assertThat(secure.at("/wrong")).isEmpty();
    }
}
