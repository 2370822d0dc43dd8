package io.tidemark.ship;

import static io.tidemark.testing.Command.inCheckout;
import static io.tidemark.testing.Command.tool;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import io.tidemark.testing.Command;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/**
 * A PostgreSQL, a Redis and a proxy to ClickHouse that speak only TLS, with a certificate for {@code localhost} alone.
 * Its CA is in ca.pem, another CA in stranger.pem, and both in bundle.pem.
 */
final class SecureStores {
    private static final String CERTIFICATES = """
            new="$1 req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
            $new -subj /CN=ours -keyout ca.key -out ca.pem
            $new -subj /CN=stranger -keyout stranger.key -out stranger.pem
            $new -subj /CN=localhost -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \\
              -addext basicConstraints=CA:false -addext subjectAltName=DNS:localhost
            $1 pkcs12 -export -in server.pem -inkey server.key -passout pass:test -out server.p12
            cat stranger.pem ca.pem >bundle.pem
            """;

    /** The query string of each request that reached ClickHouse. */
    final List<String> clickHouseRequests = new CopyOnWriteArrayList<>();

    private final Sandbox box;
    private final int postgresPort = Servers.freePort();
    private final int redisPort = Servers.freePort();
    private final int clickHousePort = Servers.freePort();

    SecureStores(Sandbox box) throws Exception {
        this.box = box;
        Command.bash(box.folder, CERTIFICATES, tool("tools", "openssl"));
        startPostgres();
        startRedis();
        startProxy();
    }

    /** Points the program at these stores, by this name of the loopback address. */
    void use(String host, String caFile) {
        box.set("TIDEMARK_CA_FILE", box.folder.resolve(caFile).toString())
                .set("TIDEMARK_POSTGRES_URL", postgresUrl(host, "sslmode=verify-full"))
                .set("TIDEMARK_REDIS_URL", "rediss://:test@" + host + ":" + redisPort)
                .set("TIDEMARK_CLICKHOUSE_URL", "https://test:test@" + host + ":" + clickHousePort + "/" + box.name);
    }

    String postgresUrl(String host, String parameters) {
        return "postgres://test@" + host + ":" + postgresPort + "/postgres?" + parameters;
    }

    String pg(String sql) throws IOException, InterruptedException {
        return new Command(
                        box.folder,
                        tool("tools", "psql"),
                        "-XAt",
                        postgresUrl("localhost", "sslmode=require"),
                        "-c",
                        sql)
                .succeeded();
    }

    private void startPostgres() throws IOException, InterruptedException {
        Object asUser = inCheckout("scripts/as-user.sh");
        new Command(
                        box.folder,
                        asUser,
                        tool("tools", "initdb"),
                        "--pgdata=postgres",
                        "--username=test",
                        "--encoding=UTF8",
                        "--no-locale",
                        "--no-sync")
                .succeeded();
        box.write("postgres/pg_hba.conf", "hostssl all all 127.0.0.1/32 trust");
        box.closing(new Command(
                        box.folder,
                        asUser,
                        tool("tools", "postgres"),
                        "-Dpostgres",
                        "--port=" + postgresPort,
                        "--listen_addresses=127.0.0.1",
                        "--unix_socket_directories=",
                        "--fsync=off",
                        "--ssl=on",
                        "--ssl_cert_file=../server.pem",
                        "--ssl_key_file=../server.key"))
                .printed("ready to accept connections");
    }

    private void startRedis() throws IOException {
        box.write("redis.conf", """
                bind 127.0.0.1
                port 0
                tls-port %d
                tls-cert-file server.pem
                tls-key-file server.key
                tls-auth-clients no
                requirepass test
                save ""
                """.formatted(redisPort));
        box.closing(new Command(box.folder, tool("tools", "redis-server"), "redis.conf"))
                .printed("Ready to accept");
    }

    private void startProxy() throws IOException, GeneralSecurityException {
        char[] password = "test".toCharArray();
        KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keys.init(KeyStore.getInstance(box.folder.resolve("server.p12").toFile(), password), password);
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(keys.getKeyManagers(), null, null);

        HttpClient client = box.closing(
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build());
        HttpsServer proxy =
                HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), clickHousePort), 0);
        proxy.setHttpsConfigurator(new HttpsConfigurator(tls));
        proxy.setExecutor(Executors.newVirtualThreadPerTaskExecutor());
        proxy.createContext("/", exchange -> forward(exchange, client));
        proxy.start();
        box.closing(() -> proxy.stop(0));
    }

    private void forward(HttpExchange exchange, HttpClient client) throws IOException {
        try (exchange) {
            clickHouseRequests.add(exchange.getRequestURI().getQuery());
            HttpRequest.Builder request = HttpRequest.newBuilder(
                            URI.create("http://127.0.0.1:" + Servers.CLICKHOUSE_PORT + exchange.getRequestURI()))
                    .POST(HttpRequest.BodyPublishers.ofByteArray(
                            exchange.getRequestBody().readAllBytes()));
            exchange.getRequestHeaders().forEach((name, values) -> {
                if (name.matches("(?i)x-clickhouse-.*|authorization|content-type")) {
                    request.header(name, values.getFirst());
                }
            });
            HttpResponse<byte[]> reply = client.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
            reply.headers().map().forEach((name, values) -> {
                if (name.matches("(?i)x-clickhouse-.*|content-type")) {
                    exchange.getResponseHeaders().put(name, values);
                }
            });
            exchange.sendResponseHeaders(reply.statusCode(), 0);
            exchange.getResponseBody().write(reply.body());
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
    }
}
