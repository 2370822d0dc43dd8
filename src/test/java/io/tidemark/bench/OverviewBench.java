package io.tidemark.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** How soon the dashboard answers, with a year of hourly runs that the ledger has not pruned. */
class OverviewBench {
    private static final String TOKEN = "token-of-this-bench";
    private static final int REQUESTS = 200;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void overview() throws Exception {
        long jobs = Race.size("jobs", 200);
        String keys = "{kind: totals, schedule: 0 0 29 2 *, from: sales, to: daily, day: day, changed_at: at,"
                + " source_keeps: forever, columns: {n: count(*)}}";
        Program serve = box.set("TIDEMARK_TOKEN", TOKEN)
                .jobs(LongStream.rangeClosed(1, jobs)
                        .mapToObj(number -> "  job-" + number + ": " + keys)
                        .collect(Collectors.joining("\n", "jobs:\n", "")))
                .serve();
        box.pg("""
                INSERT INTO tidemark.job (name, kind) SELECT 'job-' || n, 'totals' FROM generate_series(1, %d) n ON CONFLICT DO NOTHING;
                INSERT INTO tidemark.run (job, state, identity, options, served, cancelling, writes, locks, rows, expected, activity, started, resumed, finished)
                SELECT name, 'done', '', '{"values": {}}', true, false, '{}', '{}', 5000, 5000, '{"phase": "done", "message": "3 days recomputed"}', at, at, at
                FROM generate_series(now() - interval '1 year', now(), '1 h') at, tidemark.job;
                INSERT INTO tidemark.throughput SELECT name, at, 5000 FROM generate_series(now() - interval '7 d', now(), '5 min') at, tidemark.job;
                UPDATE tidemark.job SET run = (SELECT max(id) FROM tidemark.run WHERE job = name), last_success = now();
                ANALYZE
                """.formatted(jobs));
        System.out.printf(
                "%n%d jobs, %s runs (%s)%n",
                jobs, box.pg("SELECT count(*) FROM tidemark.run"), Program.isNative() ? "native" : "JVM");
        try (HttpClient client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build()) {
            for (String path : List.of("/", "/api/jobs", "/jobs/job-" + jobs, "/q/metrics")) {
                time(client, serve.url(), path, "job-" + jobs);
            }
        }
    }

    private static void time(HttpClient client, String server, String path, String expected) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(server + path))
                .header("Authorization", "Bearer " + TOKEN)
                .build();
        double[] millis = new double[REQUESTS];
        for (int i = 0; i < REQUESTS; i++) {
            long start = System.nanoTime();
            HttpResponse<String> reply = client.send(request, HttpResponse.BodyHandlers.ofString());
            millis[i] = (System.nanoTime() - start) / 1e6;
            assertThat(reply.statusCode()).isEqualTo(200);
            assertThat(reply.body()).contains(expected);
        }
        double first = millis[0];
        Arrays.sort(millis);
        System.out.printf(
                "  %-16s median %5.1f ms   95%% %5.1f ms   first %5.1f ms%n",
                path, millis[REQUESTS / 2], millis[REQUESTS * 95 / 100], first);
    }
}
