package io.tidemark.webhook;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.testing.Program;
import io.tidemark.testing.RedisServer;
import io.tidemark.testing.Sandbox;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** A sandbox with a table of things, a Redis and a receiver of its own, and an application's view of {@code serve}. */
final class Hooks implements AutoCloseable {
    static final String TOKEN = "the-token-of-the-test";
    static final String SECRET = "whsec_c2VjcmV0LW9mLXRoZS10ZXN0LTAxMjM0NTY3ODk=";

    final Sandbox box = new Sandbox();
    final Receiver receiver = box.closing(new Receiver());
    final RedisServer redis;
    Program server;

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    Hooks() throws IOException {
        redis = box.closing(new RedisServer(RedisServer.OUTLIVES_A_KILL));
        box.set("TIDEMARK_REDIS_URL", redis.url())
                .set("TIDEMARK_TOKEN", TOKEN)
                .set("SECRET", SECRET)
                .set("RECEIVER", receiver.url());
        box.pg("""
                CREATE TABLE things AS SELECT id, id % 10 AS project_id, 'live' AS status, timestamptz '2030-01-01' AS at
                FROM generate_series(1::bigint, 20000) id;
                ALTER TABLE things ADD PRIMARY KEY (id)""");
    }

    /** A job over things, with these further keys, that calls the receiver's path of the job's name. */
    static String job(String name, String keys) {
        return "  %s: {kind: webhook, key: id, %s%s%s%s}\n"
                .formatted(
                        name,
                        keys.startsWith("from:") ? "" : "from: things, ",
                        keys.contains("snapshot:") ? "" : "snapshot: [status], ",
                        keys.contains("endpoints:") ? "" : "endpoints: [" + endpoint(name) + "], ",
                        keys);
    }

    static String endpoint(String name) {
        return "{name: %1$s, url: '${RECEIVER}/%1$s', secret: '${SECRET}'}".formatted(name);
    }

    static String events(long first, long last) {
        return LongStream.rangeClosed(first, last)
                .mapToObj(id -> "{\"id\":" + id + ",\"status\":\"pinned\"}")
                .collect(Collectors.joining(",", "[", "]"));
    }

    void serve(String... jobs) {
        server = box.jobs("jobs:\n" + String.join("", jobs)).serve();
    }

    HttpResponse<String> post(String job, String body, String... headers) {
        return post(job, BodyPublishers.ofString(body), headers);
    }

    HttpResponse<String> post(String job, BodyPublisher body, String... headers) {
        HttpRequest.Builder request = request("/api/jobs/" + job + "/events").POST(body);
        return send(headers.length == 0 ? request : request.headers(headers));
    }

    /** Posts until the events are accepted, as an application would. */
    void queue(String job, String body) {
        String key = job + body.hashCode();
        Program.eventually("events are accepted", () -> {
            HttpResponse<String> reply = post(job, body, "Idempotency-Key", key);
            assertThat(reply.statusCode()).as(reply.body()).isIn(202, 429, 503);
            return reply.statusCode() == 202;
        });
    }

    void pause(String job) {
        Program.eventually(job + " runs", () -> box.state(job).equals("running"));
        command(job, "pause");
        Program.eventually(job + " stops", () -> status(job).get("owners").asInt() == 0);
    }

    void command(String job, String command) {
        HttpResponse<String> reply =
                send(request("/api/jobs/" + job + "/" + command).POST(BodyPublishers.noBody()));
        assertThat(reply.statusCode()).as(reply.body()).isBetween(200, 202);
    }

    JsonNode status(String job) throws IOException {
        return new ObjectMapper().readTree(get("/api/jobs/" + job));
    }

    /** Of the endpoint that is furthest behind. */
    String endpointState(String job) throws IOException {
        return status(job).at("/detail/endpoints/0/state").asText();
    }

    double gauge(String job, String name) throws IOException {
        return status(job).path("gauges").path(name).asDouble(-1);
    }

    void awaitEmpty(String job) {
        Program.eventually(job + " has no backlog", () -> gauge(job, "backlog_events") == 0);
    }

    String get(String path) {
        return send(request(path)).body();
    }

    String metrics() {
        return get("/q/metrics");
    }

    double metric(String job, String name) {
        return Pattern.compile("(?m)^" + name + "\\{job_name=\"" + job + "\".*} (\\S+)$")
                .matcher(metrics())
                .results()
                .mapToDouble(found -> Double.parseDouble(found.group(1)))
                .findFirst()
                .orElse(-1);
    }

    /** Each as {@code key|cause}. */
    List<String> rejects(String job) {
        return box.pg("SELECT key, cause FROM tidemark.reject WHERE job = '" + job + "' ORDER BY id")
                .lines()
                .toList();
    }

    List<String> awaitRejects(String job, int count) {
        Program.eventually(count + " rejects of " + job, () -> rejects(job).size() >= count);
        return rejects(job);
    }

    private HttpRequest.Builder request(String path) {
        return HttpRequest.newBuilder(URI.create(server.url() + path))
                .timeout(Program.PATIENCE)
                .header("Authorization", "Bearer " + TOKEN)
                .header("Content-Type", "application/json");
    }

    private HttpResponse<String> send(HttpRequest.Builder request) {
        try {
            return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e + "\n" + server.err(), e);
        }
    }

    @Override
    public void close() throws Exception {
        http.shutdownNow();
        box.close();
    }
}
