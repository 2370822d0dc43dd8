package io.tidemark.webhook;

import com.google.common.base.Throwables;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.tidemark.base.Durations;
import io.tidemark.base.Refusal;
import io.tidemark.base.Trust;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientOptions;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.PoolOptions;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.net.SocketAddress;
import io.vertx.core.net.TrustOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Makes signed calls on one event loop. Each ends by its deadline, follows no redirect and reads little of its reply. */
final class Caller implements AutoCloseable {
    private static final int REPLY_BYTES = 8 << 10;

    /** Under the 5 s after which common servers close an idle connection, which would fail the call that meets it. */
    private static final int IDLE_SECONDS = 3;

    // Encoded once, and not for each call.
    private static final CharSequence JSON = HttpHeaders.createOptimized("application/json");
    private static final CharSequence AGENT = HttpHeaders.createOptimized("Tidemark");
    private static final CharSequence ID = HttpHeaders.createOptimized("webhook-id");
    private static final CharSequence TIMESTAMP = HttpHeaders.createOptimized("webhook-timestamp");
    private static final CharSequence SIGNATURE = HttpHeaders.createOptimized("webhook-signature");

    private final Vertx vertx;
    private final Context context;
    private final HttpClient client;
    private final AddressGuard guard;
    private final Executor blocking;
    private final Duration deadline;
    private final Map<String, String> headers;
    private final String idPrefix;
    private final Cache<String, Future<List<InetAddress>>> addresses = CacheBuilder.newBuilder()
            .expireAfterWrite(Duration.ofSeconds(5))
            .maximumSize(10_000)
            .build();

    Caller(Vertx vertx, WebhookSpec spec, AddressGuard guard, Executor blocking, String idPrefix) {
        this.vertx = vertx;
        this.guard = guard;
        this.blocking = blocking;
        this.idPrefix = idPrefix;
        context = vertx.getOrCreateContext();
        deadline = spec.deadline();
        headers = spec.headers();
        HttpClientOptions options = new HttpClientOptions()
                .setKeepAliveTimeout(IDLE_SECONDS)
                .setConnectTimeout((int) Math.min(Integer.MAX_VALUE, deadline.toMillis()))
                .setSslHandshakeTimeout(Math.max(1, deadline.toSeconds()))
                .setForceSni(true);
        Trust.managers().map(TrustOptions::wrap).ifPresent(options::setTrustOptions);
        client = vertx.createHttpClient(options, new PoolOptions().setHttp1MaxSize(spec.maxCalls()));
    }

    Executor loop() {
        return task -> context.runOnContext(_ -> task.run());
    }

    /** For the event loop, on which the call gets exactly one reply. */
    void start(Call call, BiConsumer<Call, Reply> ended) {
        new Exchange(call, ended).start();
    }

    /** Cuts the calls that are under way. */
    @Override
    public void close() {
        var _ = client.close();
    }

    private Future<List<InetAddress>> resolve(String host) {
        return addresses.asMap().computeIfAbsent(host, _ -> {
            Promise<List<InetAddress>> found = Promise.promise();
            blocking.execute(() -> {
                try {
                    List<InetAddress> checked = guard.resolve(host);
                    context.runOnContext(_ -> found.complete(checked));
                } catch (UnknownHostException | RuntimeException e) {
                    context.runOnContext(_ -> found.fail(e));
                }
            });
            return found.future();
        });
    }

    private final class Exchange {
        private final Call call;
        private final BiConsumer<Call, Reply> ended;
        private @Nullable HttpClientRequest request;
        private @Nullable Reply answer;
        private long timer;
        private long bytesRead;
        private boolean over;

        Exchange(Call call, BiConsumer<Call, Reply> ended) {
            this.call = call;
            this.ended = ended;
        }

        void start() {
            timer = vertx.setTimer(
                    deadline.toMillis(), _ -> cut(Reply.NONE, "no reply within " + Durations.format(deadline)));
            resolve(call.endpoint().origin().host())
                    .compose(this::connect)
                    .compose(this::send)
                    .compose(this::read)
                    .onComplete(_ -> end(Objects.requireNonNull(answer)), this::fail);
        }

        /** Goes to the addresses that were checked, in turn. The name serves only TLS and the Host header. */
        private Future<HttpClientRequest> connect(List<InetAddress> checked) {
            Origin origin = call.endpoint().origin();
            Future<HttpClientRequest> connected = client.request(new RequestOptions()
                    .setMethod(HttpMethod.POST)
                    .setServer(
                            SocketAddress.inetSocketAddress(new InetSocketAddress(checked.getFirst(), origin.port())))
                    .setSsl(origin.secure())
                    .setHost(origin.host())
                    .setPort(origin.port())
                    .setURI(call.endpoint().target()));
            return checked.size() == 1
                    ? connected
                    : connected.recover(failure ->
                            over ? Future.failedFuture(failure) : connect(checked.subList(1, checked.size())));
        }

        private Future<HttpClientResponse> send(HttpClientRequest opened) {
            if (over) {
                opened.reset();
                return Future.failedFuture("too late");
            }
            request = opened;
            String id = idPrefix + call.delivery().event().id();
            long timestamp = System.currentTimeMillis() / 1000;
            opened.putHeader(HttpHeaders.CONTENT_TYPE, JSON)
                    .putHeader(HttpHeaders.USER_AGENT, AGENT)
                    .putHeader(ID, id)
                    .putHeader(TIMESTAMP, String.valueOf(timestamp));
            String signature = call.endpoint().signature(id, timestamp, call.body());
            if (!signature.isEmpty()) {
                opened.putHeader(SIGNATURE, signature);
            }
            call.endpoint().authorization().ifPresent(login -> opened.putHeader("authorization", login));
            headers.forEach(opened::putHeader);
            return opened.send(Buffer.buffer(call.body()));
        }

        /** The status decides. The body is read only so that the connection can serve the next call. */
        private Future<Void> read(HttpClientResponse response) {
            answer = Reply.of(
                    response.statusCode(), Objects.toString(response.getHeader(HttpHeaderNames.RETRY_AFTER), ""));
            response.handler(chunk -> {
                bytesRead += chunk.length();
                if (bytesRead > REPLY_BYTES) {
                    cut(Reply.NONE, "");
                }
            });
            return response.end();
        }

        private void fail(Throwable failure) {
            Throwable cause = Throwables.getRootCause(failure);
            String problem = cause instanceof UnknownHostException
                    ? "the host name does not resolve"
                    : Objects.requireNonNullElse(cause.getMessage(), "the connection failed");
            cut(failure instanceof Refusal ? Reply.FORBIDDEN_ADDRESS : Reply.NONE, problem);
        }

        /** Ends the call with the status that has come, or else with this one. */
        private void cut(int status, String problem) {
            if (!over) {
                end(answer == null ? new Reply(status, "", problem) : answer);
                if (request != null) {
                    var _ = request.connection().close();
                }
            }
        }

        private void end(Reply reply) {
            if (!over) {
                over = true;
                vertx.cancelTimer(timer);
                ended.accept(call, reply);
            }
        }
    }
}
