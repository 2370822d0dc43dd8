package io.tidemark.webhook;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFutureListener;
import io.tidemark.testing.Program;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.net.impl.ConnectionBase;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** A loopback server that records the calls to each path, and answers 200 unless told otherwise. */
final class Receiver implements AutoCloseable {
    private static final ObjectMapper JSON = new ObjectMapper();

    record Hook(Map<String, List<String>> headers, String body, long millis, HttpServerRequest request) {
        HttpServerResponse response() {
            return request.response();
        }

        /** Sends the text as it stands, and closes the connection. */
        void answerRaw(String text) {
            var _ = ((ConnectionBase) request.connection())
                    .channel()
                    .pipeline()
                    .firstContext()
                    .writeAndFlush(Unpooled.copiedBuffer(text, StandardCharsets.US_ASCII))
                    .addListener(ChannelFutureListener.CLOSE);
        }

        String header(String name) {
            return headers.getOrDefault(name, List.of("")).getFirst();
        }

        JsonNode json() {
            try {
                return JSON.readTree(body);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        long id() {
            return json().get("id").asLong();
        }

        void answer(int status) {
            var _ = response().setStatusCode(status).end();
        }

        boolean isOpen() {
            return !response().ended() && !response().closed();
        }
    }

    final int port;

    private final Vertx vertx = Vertx.vertx(new VertxOptions().setEventLoopPoolSize(1));
    private final Map<String, Consumer<Hook>> behaviours = new ConcurrentHashMap<>();
    private final Map<String, Queue<Hook>> hooks = new ConcurrentHashMap<>();

    Receiver() {
        this(new HttpServerOptions());
    }

    Receiver(HttpServerOptions options) {
        port = vertx.createHttpServer(options)
                .requestHandler(request -> request.bodyHandler(body -> {
                    Map<String, List<String>> headers = new HashMap<>();
                    request.headers()
                            .forEach((name, value) -> headers.put(name.toLowerCase(Locale.ROOT), List.of(value)));
                    Hook hook = new Hook(headers, body.toString(), System.currentTimeMillis(), request);
                    Consumer<Hook> behaviour = behaviours.getOrDefault(request.uri(), it -> it.answer(200));
                    at(request.uri()).add(hook);
                    behaviour.accept(hook);
                }))
                .listen(0, "127.0.0.1")
                .toCompletionStage()
                .toCompletableFuture()
                .join()
                .actualPort();
    }

    String url() {
        return "http://127.0.0.1:" + port;
    }

    void on(String path, Consumer<Hook> behaviour) {
        behaviours.put(path, behaviour);
    }

    /** Calls to the path get no answer until {@link #release}. */
    void hold(String path) {
        on(path, _ -> {});
    }

    void release(String path) {
        behaviours.remove(path);
        // On the event loop, so that no call is between being recorded and being held.
        vertx.runOnContext(_ -> open(path).forEach(hook -> hook.answer(200)));
    }

    Queue<Hook> at(String path) {
        return hooks.computeIfAbsent(path, _ -> new ConcurrentLinkedQueue<>());
    }

    List<Hook> open(String path) {
        return at(path).stream().filter(Hook::isOpen).toList();
    }

    /** The rows whose hooks got a 200. */
    Set<Long> delivered(String path) {
        return at(path).stream()
                .filter(hook -> hook.response().ended() && hook.response().getStatusCode() == 200)
                .map(Hook::id)
                .collect(Collectors.toSet());
    }

    List<Hook> await(String path, int calls) {
        Program.eventually(calls + " calls to " + path, () -> at(path).size() >= calls);
        return List.copyOf(at(path));
    }

    void awaitDelivered(String path, int rows) {
        Program.eventually(
                rows + " rows at " + path,
                () -> at(path).size() >= rows && delivered(path).size() == rows);
    }

    @Override
    public void close() {
        vertx.close().toCompletionStage().toCompletableFuture().join();
    }
}
