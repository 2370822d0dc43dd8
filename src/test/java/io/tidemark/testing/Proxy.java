package io.tidemark.testing;

import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.commons.io.IOUtils;

/** A loopback TCP proxy in front of one of the test's servers, which cuts connections and loses replies on demand. */
public final class Proxy implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 128, InetAddress.getLoopbackAddress());
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private final AtomicReference<String> doomedRequest = new AtomicReference<>();
    private final AtomicInteger repliesLost = new AtomicInteger();
    private final AtomicReference<String> delayedText = new AtomicReference<>();
    private final ByteArrayOutputStream delayed = new ByteArrayOutputStream();
    private final int serverPort;
    private volatile boolean down;
    private Duration oneWay = Duration.ZERO;

    public Proxy(int serverPort) throws IOException {
        this.serverPort = serverPort;
        Thread.ofPlatform().daemon().start(() -> {
            while (!listener.isClosed()) {
                try {
                    join(listener.accept());
                } catch (IOException closed) {
                    // Either end went away; the client sees that for itself.
                }
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** Adds this much to each round trip of the connections to come, and takes nothing from their bandwidth. */
    public Proxy delayed(Duration roundTrip) {
        oneWay = roundTrip.dividedBy(2);
        return this;
    }

    /** The next request that holds this text reaches the server, which acts on it, but its reply is cut off. */
    public void loseReplyTo(String text) {
        doomedRequest.set(text);
    }

    /** The next HTTP request that holds this text does not reach the server until {@link #deliverLate}. */
    public void delayRequest(String text) {
        delayedText.set(text);
    }

    /** Whether the delayed request, which must be sent in chunks, has come in whole. */
    public boolean hasDelayedRequest() {
        return delayed.toString(StandardCharsets.ISO_8859_1).endsWith("\r\n0\r\n\r\n");
    }

    /** Sends the delayed request on a connection of its own, and returns the status line of the reply. */
    public String deliverLate() throws IOException {
        try (Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort)) {
            delayed.writeTo(server.getOutputStream());
            return new BufferedReader(new InputStreamReader(server.getInputStream(), StandardCharsets.ISO_8859_1))
                    .readLine();
        }
    }

    public int repliesLost() {
        return repliesLost.get();
    }

    /** Cuts every open connection. */
    public void cut() {
        sockets.forEach(this::drop);
    }

    /** While down, connections are cut as they come. */
    public void down(boolean isDown) {
        down = isDown;
        cut();
    }

    private void join(Socket client) throws IOException {
        Socket server = new Socket();
        try {
            if (down) {
                throw new IOException("down");
            }
            server.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), serverPort));
        } catch (IOException e) {
            drop(client);
            drop(server);
            throw e;
        }
        AtomicBoolean doomed = new AtomicBoolean();
        pump(client, server, (bytes, length) -> {
            String text = doomedRequest.get();
            if (text != null
                    && new String(bytes, 0, length, StandardCharsets.ISO_8859_1).contains(text)
                    && doomedRequest.compareAndSet(text, null)) {
                doomed.set(true);
            }
            return true;
        });
        pump(server, client, (_, _) -> !doomed.get() || repliesLost.incrementAndGet() < 0);
    }

    private interface Gate {
        boolean passes(byte[] bytes, int length);
    }

    private void pump(Socket from, Socket to, Gate gate) throws IOException {
        sockets.add(from);
        from.setTcpNoDelay(true);
        InputStream in = from.getInputStream();
        Thread.ofPlatform().daemon().start(() -> {
            byte[] bytes = new byte[65536];
            try (OutputStream wire =
                    oneWay.isZero() ? to.getOutputStream() : new LongWire(to.getOutputStream(), oneWay)) {
                OutputStream out = wire;
                for (int length = in.read(bytes); length > 0 && gate.passes(bytes, length); length = in.read(bytes)) {
                    String text = delayedText.get();
                    if (text != null
                            && new String(bytes, 0, length, StandardCharsets.ISO_8859_1).contains(text)
                            && delayedText.compareAndSet(text, null)) {
                        out = delayed;
                    }
                    out.write(bytes, 0, length);
                }
            } catch (IOException cut) {
                // Both ends are dropped below.
            }
            drop(from);
            drop(to);
        });
    }

    private void drop(Socket socket) {
        sockets.remove(socket);
        IOUtils.closeQuietly(socket);
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut();
    }
}
