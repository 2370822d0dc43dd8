package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.Throwables;
import io.netty.buffer.ByteBuf;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.concurrent.Future;
import io.tidemark.base.Durations;
import io.tidemark.base.Refusal;
import java.io.IOException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Makes signed calls on one event loop. Each ends by its deadline, follows no redirect and reads little of its reply.
 * It uses Netty directly, because a general HTTP client costs more than all the rest of a delivery.
 */
final class Caller implements AutoCloseable {
    private static final int REPLY_BYTES = 8 << 10;
    private static final int SPARE_CONNECTIONS = 2_500;

    /** The status of the response that Netty makes up for a first line that it cannot read. */
    private static final int UNREADABLE = 999;

    private final EventLoop loop;
    private final Dialer dialer;
    private final IdleConnections idle;
    private final Future<?> expiry;
    private final Set<Exchange> underWay = new HashSet<>();
    private final Duration deadline;
    private final String fixedHeaders;
    private final boolean fixedLogin;
    private final String idPrefix;

    Caller(EventLoop loop, WebhookSpec spec, AddressGuard guard, Executor blocking, String idPrefix) {
        this.loop = loop;
        this.idPrefix = idPrefix;
        deadline = spec.deadline();
        dialer = new Dialer(loop, guard, blocking, deadline.dividedBy(4));
        idle = new IdleConnections(SPARE_CONNECTIONS + spec.maxCalls());
        expiry = loop.scheduleWithFixedDelay(idle::expire, 1, 1, TimeUnit.SECONDS);
        Map<String, String> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        headers.putAll(Map.of("content-type", "application/json", "user-agent", "Tidemark"));
        headers.putAll(spec.headers());
        fixedLogin = headers.containsKey("authorization");
        fixedHeaders = headers.entrySet().stream()
                .map(header -> header.getKey() + ": " + header.getValue() + "\r\n")
                .collect(Collectors.joining());
    }

    Executor loop() {
        return loop;
    }

    /** For the event loop, on which the call gets exactly one reply. */
    void start(Call call, BiConsumer<Call, Reply> ended) {
        new Exchange(call, ended).start();
    }

    /** Cuts the calls that are under way. */
    @Override
    public void close() {
        loop.execute(() -> {
            expiry.cancel(false);
            List.copyOf(underWay).forEach(exchange -> exchange.cut(Reply.NONE, "stopped"));
            idle.closeAll();
        });
    }

    /** No part can hold a line break: the URL was parsed as a URI, and the job's headers were checked. */
    private ByteBuf request(Call call, Connection connection) {
        Endpoint endpoint = call.endpoint();
        String id = idPrefix + call.delivery().event().id();
        long timestamp = System.currentTimeMillis() / 1000;
        String signature = endpoint.signature(id, timestamp, call.body());
        byte[] head = ("POST " + endpoint.target() + " HTTP/1.1\r\nhost: " + endpoint.hostHeader() + "\r\n"
                        + fixedHeaders
                        + optional("authorization", fixedLogin ? "" : endpoint.authorization())
                        + optional("webhook-signature", signature)
                        + "webhook-id: " + id + "\r\nwebhook-timestamp: " + timestamp
                        + "\r\ncontent-length: " + call.body().length + "\r\n\r\n")
                .getBytes(ISO_8859_1);
        return connection
                .channel
                .alloc()
                .ioBuffer(head.length + call.body().length)
                .writeBytes(head)
                .writeBytes(call.body());
    }

    private static String optional(String header, String value) {
        return value.isEmpty() ? "" : header + ": " + value + "\r\n";
    }

    private final class Exchange implements Connection.User {
        private final Call call;
        private final BiConsumer<Call, Reply> ended;
        private final Future<?> timer;
        private @Nullable Future<Connection> opening;
        private @Nullable Connection connection;
        private @Nullable Future<?> written;
        private @Nullable Reply answer;
        private boolean keepAlive;
        private long bytesRead;

        Exchange(Call call, BiConsumer<Call, Reply> ended) {
            this.call = call;
            this.ended = ended;
            timer = loop.schedule(this::expire, deadline.toMillis(), TimeUnit.MILLISECONDS);
        }

        void start() {
            underWay.add(this);
            Connection used = idle.take(call.endpoint().origin());
            if (used == null) {
                open();
            } else {
                send(used);
            }
        }

        private void open() {
            Future<Connection> fresh = dialer.open(call.endpoint().origin());
            opening = fresh;
            fresh.addListener(_ -> {
                if (fresh.isSuccess()) {
                    send(fresh.getNow());
                } else {
                    broke(fresh.cause());
                }
            });
        }

        private void send(Connection open) {
            connection = open;
            open.user = this;
            written = open.channel.writeAndFlush(request(call, open));
        }

        /** The status decides. The rest is read only so that the connection can serve the next call. */
        @Override
        public void read(HttpObject part) {
            if (part instanceof HttpResponse response
                    && isFinal(response.status().code())) {
                answer = Reply.of(response.status().code(), response.headers().get(HttpHeaderNames.RETRY_AFTER, ""));
                keepAlive = HttpUtil.isKeepAlive(response);
            }
            if (part instanceof HttpContent content) {
                bytesRead += content.content().readableBytes();
            }
            if (part.decoderResult().isFailure() || bytesRead > REPLY_BYTES) {
                cut(Reply.NONE, "the reply is not HTTP");
            } else if (part instanceof LastHttpContent && answer != null) {
                if (keepAlive && connection != null && written != null && written.isSuccess()) {
                    idle.keep(call.endpoint().origin(), connection);
                    connection = null;
                }
                end(answer);
            }
        }

        private static boolean isFinal(int status) {
            return status >= 200 && status != UNREADABLE;
        }

        @Override
        public void broke(Throwable failure) {
            Throwable cause = Throwables.getRootCause(failure);
            if (opening == null && answer == null && cause instanceof IOException) {
                // A server may close an idle connection just as it is used again, which is no failure of the call.
                open();
            } else if (cause instanceof UnknownHostException) {
                cut(Reply.NONE, "the host name does not resolve");
            } else {
                cut(
                        failure instanceof Refusal ? Reply.FORBIDDEN_ADDRESS : Reply.NONE,
                        Objects.requireNonNullElse(cause.getMessage(), "the connection failed"));
            }
        }

        private void expire() {
            cut(Reply.NONE, "no reply within " + Durations.format(deadline));
        }

        /** Ends the call with the status that has come, or else with this one. */
        private void cut(int status, String problem) {
            end(answer == null ? new Reply(status, "", problem) : answer);
        }

        private void end(Reply reply) {
            if (underWay.remove(this)) {
                timer.cancel(false);
                if (opening != null) {
                    opening.cancel(false);
                }
                if (connection != null) {
                    connection.close();
                }
                ended.accept(call, reply);
            }
        }
    }
}
