package io.tidemark.webhook;

import com.google.common.base.CharMatcher;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.net.InetAddresses;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.HttpResponseDecoder;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import io.tidemark.base.Trust;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;

/** Opens connections to the addresses that the guard has checked. The name serves only TLS. For the event loop. */
final class Dialer {
    private final EventLoop loop;
    private final AddressGuard guard;
    private final Executor blocking;
    private final int turnMillis;
    private final Optional<SSLContext> caFile = Trust.withCaFile();
    private final Cache<String, Future<List<InetAddress>>> addresses = CacheBuilder.newBuilder()
            .expireAfterWrite(Duration.ofSeconds(5))
            .maximumSize(10_000)
            .build();

    /** @param turn how long an address may stay silent if the host has another */
    Dialer(EventLoop loop, AddressGuard guard, Executor blocking, Duration turn) {
        this.loop = loop;
        this.guard = guard;
        this.blocking = blocking;
        turnMillis = Math.clamp(turn.toMillis(), 1, Integer.MAX_VALUE);
    }

    /** Goes on until it is cancelled. */
    Future<Connection> open(Origin origin) {
        Promise<Connection> opened = loop.newPromise();
        Future<List<InetAddress>> checked = addresses.asMap().computeIfAbsent(origin.host(), this::resolve);
        then(checked, opened, () -> connect(origin, checked.getNow(), opened));
        return opened;
    }

    private Future<List<InetAddress>> resolve(String host) {
        Promise<List<InetAddress>> found = loop.newPromise();
        blocking.execute(() -> {
            try {
                found.setSuccess(guard.resolve(host));
            } catch (UnknownHostException | RuntimeException e) {
                found.setFailure(e);
            }
        });
        return found;
    }

    private void connect(Origin origin, List<InetAddress> checked, Promise<Connection> opened) {
        boolean last = checked.size() == 1;
        ChannelFuture connected = new Bootstrap()
                .group(loop)
                .channelFactory((ChannelFactory<Channel>) NioSocketChannel::new)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, last ? 0 : turnMillis)
                .disableResolver()
                .handler(new HttpResponseDecoder())
                .connect(checked.getFirst(), origin.port());
        Channel channel = connected.channel();
        opened.addListener(_ -> {
            if (!opened.isSuccess() && channel.isRegistered()) {
                var _ = channel.close();
            }
        });
        connected.addListener(_ -> {
            if (connected.isSuccess() || last) {
                then(connected, opened, () -> greet(origin, channel, opened));
            } else {
                attempt(opened, () -> connect(origin, checked.subList(1, checked.size()), opened));
            }
        });
    }

    private void greet(Origin origin, Channel channel, Promise<Connection> opened) {
        Connection connection = new Connection(channel);
        channel.pipeline().addLast(connection);
        if (origin.secure()) {
            SslHandler handler = new SslHandler(engine(origin));
            handler.setHandshakeTimeoutMillis(0);
            then(handler.handshakeFuture(), opened, () -> opened.setSuccess(connection));
            channel.pipeline().addFirst(handler);
        } else {
            opened.setSuccess(connection);
        }
    }

    private SSLEngine engine(Origin origin) {
        String name = CharMatcher.anyOf("[].").trimFrom(origin.host());
        SSLEngine engine = caFile.orElseGet(Dialer::usualTrust).createSSLEngine(name, origin.port());
        engine.setUseClientMode(true);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        if (!InetAddresses.isInetAddress(name)) {
            parameters.setServerNames(List.of(new SNIHostName(name)));
        }
        engine.setSSLParameters(parameters);
        return engine;
    }

    private static void then(Future<?> stage, Promise<Connection> opened, Runnable next) {
        stage.addListener(_ -> {
            if (stage.isSuccess()) {
                attempt(opened, next);
            } else {
                opened.tryFailure(stage.cause());
            }
        });
    }

    private static void attempt(Promise<Connection> opened, Runnable next) {
        try {
            if (!opened.isDone()) {
                next.run();
            }
        } catch (RuntimeException e) {
            opened.tryFailure(e);
        }
    }

    private static SSLContext usualTrust() {
        try {
            return SSLContext.getDefault();
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
