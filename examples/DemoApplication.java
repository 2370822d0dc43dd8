import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.bson.Document;

/**
 * The parts of the demo's application that no SQL file can play. It loads MongoDB, prints a port, and receives webhooks
 * there until it is ended. A GET returns how many have come.
 */
class DemoApplication {
    private static final List<String> EVENTS = List.of("view", "click", "purchase", "crash");
    private static final List<String> COUNTRIES = List.of("DE", "US", "TR", "JP", "BR");

    public static void main(String[] arguments) throws IOException {
        try (MongoClient client = MongoClients.create(System.getenv("TIDEMARK_MONGODB_URL"))) {
            MongoDatabase demo = client.getDatabase("demo");
            demo.drop();
            for (String app : List.of("web", "ios")) {
                demo.getCollection("drill_events_" + app).insertMany(IntStream.range(0, 50_000).mapToObj(DemoApplication::event).toList());
            }
        }
        System.out.println(receive().getAddress().getPort());
    }

    private static Document event(int number) {
        return new Document("cd", Date.from(Instant.now().minusSeconds(number * 60L)))
                .append("e", EVENTS.get(number % EVENTS.size()))
                .append("uid", "user" + number % 900)
                .append("dur", number % 300 / 4.0)
                .append("up", new Document("cc", COUNTRIES.get(number % COUNTRIES.size())));
    }

    private static HttpServer receive() throws IOException {
        AtomicLong hooks = new AtomicLong();
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 2_000);
        server.createContext("/hook", exchange -> {
            try (exchange) {
                exchange.getRequestBody().transferTo(OutputStream.nullOutputStream());
                long count = exchange.getRequestMethod().equals("POST") ? hooks.incrementAndGet() : hooks.get();
                byte[] reply = Long.toString(count).getBytes(StandardCharsets.UTF_8);
                exchange.sendResponseHeaders(200, reply.length);
                exchange.getResponseBody().write(reply);
            }
        });
        server.start();
        return server;
    }
}
