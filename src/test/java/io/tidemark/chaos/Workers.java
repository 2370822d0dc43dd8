package io.tidemark.chaos;

import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.StampedLock;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Three replicas of {@code serve}. */
final class Workers {
    static final int COUNT = 3;

    private static final String TOKEN = "the-token-of-the-campaign";
    /** Past the lease, and past the permit of an insert. */
    private static final Duration FROZEN = Duration.ofSeconds(11);

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private static final class Worker {
        /** Requests share it and a freeze takes it, so that no request is acted on long after it was given up. */
        final StampedLock awake = new StampedLock();

        volatile Program program;
    }

    private final Sandbox box;
    private final List<Worker> workers =
            Stream.generate(Worker::new).limit(COUNT).toList();
    private final List<Program> everStarted = new CopyOnWriteArrayList<>();

    Workers(Sandbox box) {
        this.box = box.set("TIDEMARK_TOKEN", TOKEN);
        workers.forEach(this::start);
        workers.forEach(worker -> worker.program.ready());
    }

    void killAndRestart(int number) {
        workers.get(number).program.kill();
        start(workers.get(number));
    }

    /** Returns false if the worker is frozen already, or is answering a request. */
    boolean freeze(int number) {
        Worker worker = workers.get(number);
        long stamp = worker.awake.tryWriteLock();
        if (stamp != 0) {
            Program frozen = worker.program.signal("STOP");
            CompletableFuture.delayedExecutor(FROZEN.toMillis(), TimeUnit.MILLISECONDS)
                    .execute(() -> {
                        if (frozen.isAlive()) {
                            frozen.signal("CONT");
                        }
                        worker.awake.unlockWrite(stamp);
                    });
        }
        return stamp != 0;
    }

    /** Whether none is frozen, so that whatever a stale owner can do has been done. */
    boolean areAwake() {
        return workers.stream().noneMatch(worker -> worker.awake.isWriteLocked());
    }

    boolean areAlive() {
        return workers.stream().allMatch(worker -> worker.program.isAlive());
    }

    /** Posts to any worker, and returns whether it answered 202. If not, it may have acted all the same. */
    boolean post(String path, String json) {
        Worker worker = workers.get(ThreadLocalRandom.current().nextInt(COUNT));
        long stamp = worker.awake.tryReadLock();
        if (stamp == 0) {
            return false;
        }
        try {
            HttpRequest request = HttpRequest.newBuilder(URI.create(worker.program.url() + path))
                    .headers("Authorization", "Bearer " + TOKEN, "Content-Type", "application/json")
                    .POST(HttpRequest.BodyPublishers.ofString(json))
                    .build();
            HttpResponse<String> reply = HTTP.send(request, HttpResponse.BodyHandlers.ofString());
            if (reply.statusCode() != 202 && reply.statusCode() != 503) {
                throw new AssertionError(path + " answered " + reply.statusCode() + ": " + reply.body());
            }
            return reply.statusCode() == 202;
        } catch (IOException | InterruptedException killed) {
            return false;
        } finally {
            worker.awake.unlockRead(stamp);
        }
    }

    /** All that they have logged, by time. */
    String log() {
        return everStarted.stream()
                .flatMap(program -> program.err().lines().map(line -> line + "  [" + program.pid() + "]"))
                .sorted()
                .collect(Collectors.joining("\n"));
    }

    String lastLines(int count) {
        List<String> lines = log().lines().toList();
        return String.join("\n", lines.subList(Math.max(0, lines.size() - count), lines.size()));
    }

    private void start(Worker worker) {
        worker.program =
                box.set("TIDEMARK_PORT", String.valueOf(Servers.freePort())).start("serve");
        everStarted.add(worker.program);
    }
}
