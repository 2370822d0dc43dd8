package io.tidemark.testing;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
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
    private volatile boolean down;

    public Proxy(int serverPort) throws IOException {
        Thread.ofPlatform().daemon().start(() -> {
            while (!listener.isClosed()) {
                try {
                    join(listener.accept(), serverPort);
                } catch (IOException closed) {
                    // Either end went away; the client sees that for itself.
                }
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** The next request that holds this text reaches the server, which acts on it, but its reply is cut off. */
    public void loseReplyTo(String text) {
        doomedRequest.set(text);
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

    private void join(Socket client, int serverPort) throws IOException {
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
            try {
                for (int length = in.read(bytes); length > 0 && gate.passes(bytes, length); length = in.read(bytes)) {
                    to.getOutputStream().write(bytes, 0, length);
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
