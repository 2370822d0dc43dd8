package io.tidemark.webhook;

import static io.tidemark.testing.Program.eventually;
import static io.tidemark.webhook.Hooks.endpoint;
import static io.tidemark.webhook.Hooks.events;
import static io.tidemark.webhook.Hooks.job;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Servers;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What applications are answered, and what bounds the backlog. One process serves a job for each test. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class IntakeIT {
    private Hooks hooks;
    private Receiver receiver;

    @BeforeAll
    void serve() throws Exception {
        hooks = new Hooks();
        receiver = hooks.receiver;
        hooks.box.pg("""
                CREATE VIEW builds AS SELECT id, status, at AS started_at, at AS finished_at, 0.0 AS duration,
                  0.0 AS queued_duration, status AS failure_reason FROM things""");
        String small = "max_bytes: 64KB, timeout: 3m, concurrency: 8, retries: [1h]";
        String dead = "{name: dead, url: 'http://127.0.0.1:" + Servers.freePort() + "/', secret: s}";
        hooks.serve(
                job("stored", "enabled: false, snapshot: [status, at], optional: [at]"),
                job("repeated", "enabled: false"),
                job(
                        "compact",
                        "from: builds, enabled: false, snapshot: [status, started_at, finished_at, duration, queued_duration, failure_reason]"),
                job("capped", small + ", endpoints: [%s, %s]".formatted(endpoint("left"), endpoint("right"))),
                job("alone", small + ", endpoints: [" + dead + "]"),
                job("crowded", small + ", endpoints: [%s, %s, %s]".formatted(endpoint("fine"), endpoint("hung"), dead)),
                job("aged", "max_age: 1s, retries: [1h], endpoints: [" + dead + "]"),
                job("watched", "timeout: 3m"));
    }

    @AfterAll
    void stop() throws Exception {
        hooks.close();
    }

    @Test
    void aBadRequestIsNamedAndNoneOfItIsStored() throws Exception {
        HttpResponse<String> reply =
                hooks.post("stored", events(1, 3_000).replace("]", ",{\"id\":1,\"status\":\"\",\"at\":\"soon\"}]"));
        assertThat(reply.statusCode()).isEqualTo(400);
        assertThat(reply.body()).contains("item 3000", "field at must be a time");
        assertThat(hooks.post("stored", "").statusCode()).isEqualTo(400);
        assertThat(hooks.post("stored", events(1, 100_001)).statusCode()).isEqualTo(413);
        assertThat(hooks.post("nobody", events(1, 1)).statusCode()).isEqualTo(404);
        assertThat(hooks.server
                        .http()
                        .body(events(1, 1))
                        .post("/api/jobs/stored/events")
                        .statusCode())
                .isEqualTo(401);
        assertThat(statusLine("Content-Length: " + ((10 << 20) + 1), "")).contains("413");
        assertThat(statusLine("Transfer-Encoding: chunked", "a00001\r\n" + " ".repeat((10 << 20) + 1)))
                .contains("413");
        assertThat(hooks.gauge("stored", "backlog_events")).isZero();

        byte[] largest = ("[" + " ".repeat((10 << 20) - 2) + "]").getBytes(UTF_8);
        assertThat(hooks.post("stored", BodyPublishers.ofByteArray(largest)).statusCode())
                .isEqualTo(202);
        reply = hooks.post(
                "stored",
                BodyPublishers.ofInputStream(
                        () -> new ByteArrayInputStream(events(1, 2).getBytes(UTF_8))));
        assertThat(reply.body()).isEqualTo("{\"accepted\":2,\"repeated\":false}");
        assertThat(hooks.gauge("stored", "backlog_events")).isEqualTo(2);
    }

    /** By hand, because HTTP clients fail on an answer that comes before they have sent the whole body. */
    private String statusLine(String length, String body) throws Exception {
        try (Socket socket = new Socket(
                InetAddress.getLoopbackAddress(), URI.create(hooks.server.url()).getPort())) {
            socket.getOutputStream()
                    .write(
                            "POST /api/jobs/stored/events HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s"
                                    .formatted(Hooks.TOKEN, length, body)
                                    .getBytes(UTF_8));
            return new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).readLine();
        }
    }

    @Test
    void aRepeatedRequestIsStoredOnce() throws Exception {
        List<String> replies = IntStream.range(0, 8)
                .parallel()
                .mapToObj(_ -> hooks.post("repeated", events(1, 10), "Idempotency-Key", "first")
                        .body())
                .toList();
        assertThat(replies)
                .containsOnlyOnce("{\"accepted\":10,\"repeated\":false}")
                .contains("{\"accepted\":10,\"repeated\":true}");
        assertThat(hooks.post("repeated", events(1, 11), "Idempotency-Key", "first")
                        .statusCode())
                .isEqualTo(422);
        assertThat(hooks.gauge("repeated", "backlog_events")).isEqualTo(10);

        // A key outlives the generation that it came in, and goes with the next.
        String state = hooks.redis.call("KEYS", "*:repeated}:state");
        for (String next : List.of("second", "third")) {
            assertThat(hooks.post("repeated", events(1, 10), "Idempotency-Key", "first")
                            .body())
                    .contains("true");
            hooks.redis.call("HSET", state, "generation_at", "0");
            hooks.post("repeated", events(1, 1), "Idempotency-Key", next);
        }
        assertThat(hooks.post("repeated", events(1, 10), "Idempotency-Key", "first")
                        .body())
                .contains("false");
    }

    @Test
    void aWaitingEventTakesUnderAHundredBytesEvenIfItCameAlone() throws Exception {
        int count = 600;
        for (int n = 0; n < count; n++) {
            assertThat(hooks.post("compact", """
                            [{"id":%d,"status":"failed","started_at":"2027-01-02T09:30:00.123Z","finished_at":"2027-01-02T09:41:07.456Z",
                              "duration":667.333218,"queued_duration":7.012345,"failure_reason":"script_failure"}]
                            """.formatted(10_000_000_000L + n)).statusCode())
                    .isEqualTo(202);
        }
        String stream = hooks.redis.call("KEYS", "*:compact}:arrivals");
        assertThat(Long.parseLong(hooks.redis.call("MEMORY", "USAGE", stream, "SAMPLES", "0")))
                .isBetween(50L * count, 100L * count);
    }

    @Test
    void aFullBacklogAnswers429AndLosesNothingThatItAccepted() throws Exception {
        hooks.pause("capped");
        int accepted = fill("capped");
        assertThat(hooks.post("capped", events(1, 10_000)).statusCode()).isEqualTo(413);
        assertThat(receiver.at("/left")).isEmpty();
        eventually("the dashboard warns", () -> hooks.get("/").contains("capped</a> its backlog has filled"));

        hooks.command("capped", "resume");
        eventually(
                "all is delivered",
                () -> hooks.gauge("capped", "delivered_calls")
                                + hooks.rejects("capped").size()
                        == 2 * accepted);
        hooks.awaitEmpty("capped");
        assertThat(hooks.post("capped", events(1, 100)).statusCode()).isEqualTo(202);
    }

    @Test
    void aDeadEndpointThatIsTheOnlyOneKeepsItsBacklog() throws Exception {
        int accepted = fill("alone");
        eventually("it rests", () -> hooks.endpointState("alone").equals("resting"));
        assertThat(hooks.gauge("alone", "backlog_events")).isEqualTo(accepted);
        assertThat(hooks.rejects("alone")).isEmpty();
    }

    private int fill(String job) throws Exception {
        for (int accepted = 0; ; accepted += 100) {
            HttpResponse<String> reply = hooks.post(job, events(accepted + 1, accepted + 100));
            if (reply.statusCode() != 202) {
                assertThat(reply.statusCode()).isEqualTo(429);
                assertThat(reply.headers().firstValue("Retry-After")).isPresent();
                assertThat(hooks.gauge(job, "backlog_events")).isEqualTo(accepted);
                assertThat(hooks.gauge(job, "backlog_bytes")).isBetween(60_000.0, 65_536 * 1.25);
                return accepted;
            }
        }
    }

    @Test
    void endpointsThatAreDeadOrHungCannotFillTheCapForTheOthers() throws Exception {
        receiver.hold("/hung");
        for (int sent = 0; sent < 8_000; sent += 200) {
            hooks.queue("crowded", events(sent + 1, sent + 200));
        }
        receiver.awaitDelivered("/fine", 8_000);
        assertThat(hooks.gauge("crowded", "backlog_bytes")).isLessThan(65_536 * 1.25);
        assertThat(hooks.box.state("crowded")).isEqualTo("running");

        receiver.release("/hung");
        eventually("each of its events is delivered or a reject", () -> {
            Set<Long> known = new HashSet<>(receiver.delivered("/hung"));
            known.addAll(hooks.rejects("crowded").stream()
                    .filter(reject -> reject.contains("to hung|the endpoint fell behind"))
                    .map(reject -> Long.valueOf(reject.split(" ", 2)[0]))
                    .collect(Collectors.toSet()));
            return known.size() == 8_000;
        });
    }

    @Test
    void eventsPastTheirAgeBecomeRejects() {
        hooks.queue("aged", events(1, 3_000));
        hooks.queue("aged", events(3_001, 3_010));
        assertThat(hooks.awaitRejects("aged", 3_010))
                .hasSize(3_010)
                .allMatch(reject -> reject.contains("max_age (1s)"));
        hooks.awaitEmpty("aged");
    }

    @Test
    void theAlertsMetricsRiseWhileDeliveryIsPausedOrStuck() throws Exception {
        hooks.pause("watched");
        hooks.queue("watched", events(1, 150));
        eventually("the depth rises", () -> hooks.metric("watched", "tidemark_backlog_events") == 150);
        Pattern.compile("tidemark_[a-z_]+")
                .matcher(Files.readString(Path.of("k8s/alerts/webhook.yaml")))
                .results()
                .forEach(name -> assertThat(hooks.metric("watched", name.group()))
                        .as(name.group())
                        .isNotNegative());
        assertThat(hooks.metric("watched", "tidemark_arrival_events_per_second"))
                .isPositive();
        assertThat(receiver.at("/watched")).isEmpty();

        receiver.hold("/watched");
        hooks.command("watched", "resume");
        receiver.await("/watched", 100);
        hooks.queue("watched", events(151, 200));
        double age = hooks.metric("watched", "tidemark_backlog_oldest_seconds");
        eventually("the depth rises", () -> hooks.metric("watched", "tidemark_backlog_events") == 200);
        eventually("the age rises", () -> hooks.metric("watched", "tidemark_backlog_oldest_seconds") > age);
        assertThat(hooks.metric("watched", "tidemark_drain_events_per_second")).isZero();

        receiver.release("/watched");
        hooks.awaitEmpty("watched");
        assertThat(hooks.gauge("watched", "drain_events_per_second")).isPositive();
        assertThat(hooks.gauge("watched", "backlog_oldest_seconds")).isZero();
    }
}
