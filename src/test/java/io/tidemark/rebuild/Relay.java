package io.tidemark.rebuild;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.regex.Pattern;

/** Passes the program's statements to the real ClickHouse, so that a test can act just before or after one. */
final class Relay implements AutoCloseable {
    interface Act {
        void run() throws Exception;
    }

    private record Rule(Pattern statement, boolean before, boolean loseReply, Act act) {}

    private static final Set<String> HOP_HEADERS =
            Set.of("connection", "content-length", "expect", "host", "upgrade", "transfer-encoding", "keep-alive");

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final HttpServer server;
    private final List<Rule> rules = new CopyOnWriteArrayList<>();
    private final List<Throwable> failures = new CopyOnWriteArrayList<>();

    /** Programs that the sandbox starts from now on go through it. */
    Relay(Sandbox box) throws IOException {
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        server.createContext("/", this::pass);
        server.start();
        box.set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(server.getAddress().getPort()));
        box.closing(this);
    }

    /** Each rule is used once, on the first statement that starts so and that no earlier rule takes. */
    Relay before(String statement, Act act) {
        rules.add(new Rule(Pattern.compile(statement), true, false, act));
        return this;
    }

    Relay after(String statement, Act act) {
        rules.add(new Rule(Pattern.compile(statement), false, false, act));
        return this;
    }

    Relay loseReplyTo(String statement) {
        rules.add(new Rule(Pattern.compile(statement), false, true, () -> {}));
        return this;
    }

    /** Whether every rule has met its statement, and none has failed. */
    boolean isSpent() {
        if (!failures.isEmpty()) {
            throw new IllegalStateException(failures.getFirst());
        }
        return rules.isEmpty();
    }

    private void pass(HttpExchange exchange) throws IOException {
        try (exchange) {
            byte[] body = exchange.getRequestBody().readAllBytes();
            Rule rule = take(new String(body, StandardCharsets.UTF_8));
            act(rule, true);
            HttpRequest.Builder request = HttpRequest.newBuilder(
                            URI.create("http://127.0.0.1:" + Servers.CLICKHOUSE_PORT + exchange.getRequestURI()))
                    .POST(HttpRequest.BodyPublishers.ofByteArray(body));
            exchange.getRequestHeaders().forEach((name, values) -> {
                if (HOP_HEADERS.stream().noneMatch(name::equalsIgnoreCase)) {
                    request.header(name, values.getFirst());
                }
            });
            HttpResponse<byte[]> reply = client.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
            act(rule, false);
            if (rule == null || !rule.loseReply()) {
                reply.headers().map().forEach((name, values) -> {
                    if (!HOP_HEADERS.contains(name)) {
                        exchange.getResponseHeaders().add(name, values.getLast());
                    }
                });
                exchange.sendResponseHeaders(reply.statusCode(), reply.body().length == 0 ? -1 : reply.body().length);
                exchange.getResponseBody().write(reply.body());
            }
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
    }

    private synchronized Rule take(String sql) {
        Rule rule = rules.stream()
                .filter(candidate -> candidate.statement().matcher(sql).lookingAt())
                .findFirst()
                .orElse(null);
        rules.remove(rule);
        return rule;
    }

    private void act(Rule rule, boolean before) {
        try {
            if (rule != null && rule.before() == before) {
                rule.act().run();
            }
        } catch (Exception | AssertionError e) {
            failures.add(e);
        }
    }

    @Override
    public void close() {
        server.stop(0);
        client.shutdownNow();
    }
}
