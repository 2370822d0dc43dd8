package io.tidemark.chaos;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Every event that got 202 must arrive. */
final class WebhookScenario implements Scenario {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Set<Long> accepted = ConcurrentHashMap.newKeySet();
    private final Set<Long> arrived = ConcurrentHashMap.newKeySet();
    private final AtomicLong sent = new AtomicLong();
    private final HttpServer receiver =
            HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 200);

    WebhookScenario(Estate estate) throws IOException {
        estate.pg("CREATE TABLE subjects (id int PRIMARY KEY, serial bigint); INSERT INTO subjects VALUES (1)");
        receiver.createContext("/", exchange -> {
            try (exchange) {
                arrived.add(
                        JSON.readTree(exchange.getRequestBody()).get("serial").asLong());
                exchange.sendResponseHeaders(204, -1);
            }
        });
        receiver.start();
        estate.box.closing(() -> receiver.stop(0));
    }

    @Override
    public String jobs() {
        return "hooks: {kind: webhook, from: subjects, key: id, snapshot: serial, endpoints: [{url: 'http://127.0.0.1:%d/', secret: a-secret-of-the-campaign}]}"
                .formatted(receiver.getAddress().getPort());
    }

    @Override
    public List<Runnable> writers(Workers workers) {
        return List.of(() -> {
            List<Long> serials =
                    LongStream.generate(sent::incrementAndGet).limit(5).boxed().toList();
            if (workers.post(
                    "/api/jobs/hooks/events",
                    serials.stream()
                            .map(serial -> "{\"id\": 1, \"serial\": " + serial + "}")
                            .collect(Collectors.joining(",", "[", "]")))) {
                accepted.addAll(serials);
            }
        });
    }

    @Override
    public boolean isRight() {
        return arrived.containsAll(accepted);
    }

    @Override
    public String toString() {
        return accepted.stream().filter(arrived::contains).count() + " of " + accepted.size()
                + " accepted hooks arrived";
    }
}
