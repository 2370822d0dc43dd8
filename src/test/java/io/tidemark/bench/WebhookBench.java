package io.tidemark.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.tidemark.testing.Program;
import io.tidemark.testing.RedisServer;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * The build hook of examples/ beside BullMQ, on one Redis with an append-only file and to the same receivers:
 * {@code -Drows=200000 -Dbacklog=2860000 -Dconcurrency=100 -Dlatency=0}. Times include the start of each delivering process.
 */
class WebhookBench {
    private static final String BULLMQ = "bullmq@6.7.6";
    private static final String SECRET = "whsec_c2VjcmV0LW9mLXRoZS1iZW5jaG1hcms=";
    private static final int BUILDS = 50_000;
    private static final int ENDPOINTS = 1_000;

    private static final String JOBS = """
            jobs:
              build-hooks:
                kind: webhook
                enabled: ${DELIVER}
                from: ${FROM:build_hook_payloads}
                key: build_id
                snapshot: [build_status, build_started_at, build_finished_at, build_duration, build_queued_duration, build_failure_reason]
                iso: [build_created_at, build_started_at, build_finished_at]
                endpoints: %s
                concurrency: %d
            """;

    /** As an application would send them: times to the millisecond, and durations with a fraction. */
    private static final String EVENTS = """
            SELECT json_build_object('build_id', build_id, 'build_status', build_status,
                     'build_started_at', to_char(build_started_at, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
                     'build_finished_at', to_char(build_finished_at, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
                     'build_duration', build_duration + 0.123456, 'build_queued_duration', build_queued_duration + 0.654321,
                     'build_failure_reason', coalesce(build_failure_reason, 'unknown_failure'))
            FROM build_hook_payloads ORDER BY build_id""";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    private final Path folder = Servers.home().resolve("bullmq");
    private final long concurrency = Race.size("concurrency", 100);
    private final long latency = Race.size("latency", 0);
    private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
    private final long passes = Math.ceilDiv(Race.size("rows", 200_000), BUILDS);
    private final long rows = passes * BUILDS;
    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final AtomicLong calls = new AtomicLong();
    private final Set<String> signed = ConcurrentHashMap.newKeySet();
    private final AtomicLong bytes = new AtomicLong();
    private RedisServer redis;
    private int distantRedis;

    private Program intake;
    private List<String> events;
    private List<String> requests;

    @BeforeEach
    void prepare() throws Exception {
        box.pg(Files.readString(Path.of("workloads/builds.postgres.sql"))
                .replace(":rows", String.valueOf(BUILDS))
                .replace("VACUUM", ""));
        box.pg(Files.readString(Path.of("examples/hooks.postgres.sql")));
        box.pg("VACUUM ANALYZE");
        events = box.pg(EVENTS).lines().toList();
        requests = Lists.partition(events, 1_000).stream().map(List::toString).toList();

        box.closing(vertx::close);
        redis = box.closing(new RedisServer("--appendonly yes --auto-aof-rewrite-percentage 0"));
        Distance.setUp(box);
        distantRedis = Distance.reach(box, redis.port);
        intake = box.set("TIDEMARK_REDIS_URL", "redis://127.0.0.1:" + distantRedis)
                .set("TIDEMARK_TOKEN", SECRET)
                .set("DELIVER", "false")
                .jobs(JOBS.formatted(listed(receiver()), 1))
                .serve();
        box.set("DELIVER", "true");
    }

    /** Starts a server that counts signed calls and answers each after the latency. Returns its URL. */
    private String receiver() {
        HttpServer server = vertx.createHttpServer(new HttpServerOptions().setAcceptBacklog(4_096))
                .requestHandler(request -> request.handler(chunk -> bytes.addAndGet(chunk.length()))
                        .endHandler(_ -> {
                            calls.incrementAndGet();
                            if (request.headers().contains("webhook-signature")) {
                                signed.add(request.getHeader("webhook-id"));
                            }
                            if (latency == 0) {
                                var _ = request.response().end();
                            } else {
                                vertx.setTimer(latency, _ -> request.response().end());
                            }
                        }))
                .listen(0, "127.0.0.1")
                .toCompletionStage()
                .toCompletableFuture()
                .join();
        return "http://127.0.0.1:" + server.actualPort() + "/hook";
    }

    private static String listed(String url) {
        return "[{url: '%s', secret: %s}]".formatted(url, SECRET);
    }

    @Test
    void backlog() throws Exception {
        long backlog = Race.size("backlog", 2_860_000);
        post(requests, 1);
        redis.call("FLUSHALL");
        long empty = redis.usedMemory();
        post(requests, backlog / 1_000);
        report("in requests of 1,000", backlog, redis.usedMemory() - empty);

        redis.call("FLUSHALL");
        post(events.stream().map(event -> "[" + event + "]").toList(), backlog / 200);
        report("one to a request", backlog / 200, redis.usedMemory() - empty);
    }

    private static void report(String how, long count, long used) {
        System.out.printf(
                "%nwebhooks: %,d events %s take %,d bytes of Redis, %.1f each%n",
                count, how, used, (double) used / count);
    }

    @Test
    void intake() throws Exception {
        installBullMq();
        Path bodies = bodies("build_hook_payloads");
        Path snapshots = box.write("snapshots.json", String.join("\n", events));
        new Race(
                        "webhooks: queueing %,d events".formatted(rows),
                        () -> redis.call("FLUSHALL"),
                        () -> assertThat(ours() + theirs()).isEqualTo(rows))
                .add("tidemark, over HTTP", () -> post(requests, rows / 1_000))
                .add("BullMQ addBulk, whole bodies", () -> bullmq(distantRedis, "add", bodies, passes))
                .add("BullMQ addBulk, id and snapshot", () -> bullmq(distantRedis, "add", snapshots, passes))
                .run();
    }

    @Test
    void delivery() throws Exception {
        String url = receiver();
        box.jobs(JOBS.formatted(listed(url), concurrency));
        deliver("to one endpoint", bodies("build_hook_payloads"), url);
    }

    /** Each has a port of its own. BullMQ is given their URLs, and Tidemark looks them up. */
    @Test
    void manyEndpoints() throws Exception {
        String urls = Stream.generate(this::receiver).limit(ENDPOINTS).collect(Collectors.joining("\n"));
        box.pg("""
                CREATE VIEW routed AS SELECT *, project_id %% %d AS tenant FROM build_hook_payloads;
                CREATE TABLE web_hooks AS
                SELECT id, id - 1 AS tenant, url, '%s' AS secret FROM string_to_table('%s', E'\\n') WITH ORDINALITY urls(url, id);
                CREATE INDEX ON web_hooks (tenant); ANALYZE web_hooks""".formatted(ENDPOINTS, SECRET, urls));
        box.set("FROM", "routed")
                .jobs(JOBS.formatted("{from: web_hooks, match: tenant}", concurrency)
                        + "    allow_networks: [127.0.0.1]\n");
        deliver("to %,d endpoints from a table".formatted(ENDPOINTS), bodies("routed"), urls);
    }

    private void deliver(String how, Path bodies, String urls) throws Exception {
        installBullMq();
        Path endpoints = box.write("urls.txt", urls);
        Race.Action fill = () -> {
            // Each lap empties its own queue only.
            if (ours() == 0) {
                post(requests, rows / 1_000);
            }
            if (theirs() == 0) {
                bullmq(redis.port, "add", bodies, passes);
            }
            signed.clear();
            calls.set(0);
            bytes.set(0);
        };
        new Race("webhooks: delivering %,d signed hooks %s".formatted(rows, how), fill, () -> {
                    assertThat((long) signed.size()).isEqualTo(rows);
                    System.out.printf(
                            "bodies of %,d bytes, %,d repeated%n", bytes.get() / calls.get(), calls.get() - rows);
                })
                .add("tidemark run", () -> box.succeed("run", "build-hooks"))
                .add(
                        "BullMQ Worker, whole bodies",
                        () -> bullmq(distantRedis, "deliver", rows, endpoints, SECRET, concurrency))
                .run();
    }

    private Path bodies(String view) {
        return box.write("bodies.json", box.pg("SELECT to_json(v) FROM " + view + " v"));
    }

    private void installBullMq() throws Exception {
        Files.createDirectories(folder);
        if (!Files.exists(folder.resolve("node_modules/bullmq"))) {
            execute(("npm install --prefix . --no-audit --no-fund --ignore-scripts ioredis@5 " + BULLMQ)
                    .split(" ", -1));
        }
        Files.copy(
                Path.of("src/test/resources/bench/bullmq.mjs"),
                folder.resolve("bullmq.mjs"),
                StandardCopyOption.REPLACE_EXISTING);
    }

    private long ours() {
        return Long.parseLong("0" + redis.call("HGET", redis.call("KEYS", "tidemark:*}:state"), "arrived_events"));
    }

    private long theirs() {
        return Long.parseLong(redis.call("LLEN", "bull:hooks:wait"));
    }

    private void post(List<String> bodies, long count) throws Exception {
        for (int n = 0; n < count; n++) {
            HttpResponse<String> reply = http.send(
                    HttpRequest.newBuilder(URI.create(intake.url() + "/api/jobs/build-hooks/events"))
                            .header("Authorization", "Bearer " + SECRET)
                            .POST(HttpRequest.BodyPublishers.ofString(bodies.get(n % bodies.size())))
                            .build(),
                    HttpResponse.BodyHandlers.ofString());
            assertThat(reply.statusCode()).as(reply.body()).isEqualTo(202);
        }
    }

    private void bullmq(int redisPort, Object... words) throws Exception {
        execute(Stream.concat(Stream.of("node", "bullmq.mjs", redisPort), Stream.of(words))
                .map(String::valueOf)
                .toArray(String[]::new));
    }

    private void execute(String... command) throws Exception {
        Process process = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(process.waitFor()).as(output).isZero();
    }
}
