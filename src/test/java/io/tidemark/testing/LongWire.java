package io.tidemark.testing;

import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Passes bytes on after a delay, with as many under way as a TCP window allows. */
final class LongWire extends OutputStream {
    private static final int WINDOW_BYTES = 6 << 20;

    private final ScheduledExecutorService carrier = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().daemon().factory());
    private final Semaphore window = new Semaphore(WINDOW_BYTES);
    private final OutputStream farEnd;
    private final Duration delay;

    LongWire(OutputStream farEnd, Duration delay) {
        this.farEnd = farEnd;
        this.delay = delay;
    }

    @Override
    public void write(int oneByte) {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        byte[] packet = Arrays.copyOfRange(bytes, offset, offset + length);
        window.acquireUninterruptibly(length);
        var _ = carrier.schedule(() -> deliver(packet), delay.toNanos(), TimeUnit.NANOSECONDS);
    }

    private void deliver(byte[] packet) {
        try {
            farEnd.write(packet);
        } catch (IOException cut) {
            // The proxy's reader on that connection sees it too, and drops both ends.
        }
        window.release(packet.length);
    }

    /** Waits for what is under way. */
    @Override
    public void close() {
        carrier.close();
    }
}
