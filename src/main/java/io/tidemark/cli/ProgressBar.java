package io.tidemark.cli;

import com.google.common.util.concurrent.Uninterruptibles;
import io.tidemark.base.Fault;
import io.tidemark.base.Refusal;
import io.tidemark.run.Job;
import io.tidemark.run.State;
import io.tidemark.run.engine.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jboss.logging.Logger;

/**
 * A job's progress on standard error: one line redrawn on a terminal, a log line now and then elsewhere. It is read
 * from the ledger, so it covers every process that shares the job.
 */
final class ProgressBar implements AutoCloseable {
    private static final Logger LOG = Logger.getLogger(ProgressBar.class);
    private static final String CLEAR_LINE = "\r\033[K";
    private static final int CELLS = 20;

    private final boolean terminal = isTerminal();
    private final CountDownLatch closed = new CountDownLatch(1);
    private final CompletableFuture<Void> drawing;

    ProgressBar(Services services, Job job) {
        drawing = services.threads().start(() -> {
            Duration pause = Duration.ofMillis(terminal ? 200 : 1_000);
            while (!Uninterruptibles.awaitUninterruptibly(closed, pause)) {
                try {
                    draw(services.statuses().progressOf(job));
                } catch (Fault | Refusal e) {
                    LOG.debug("no progress to show; the job itself reports why", e);
                }
                pause = terminal ? pause : Duration.ofMillis(Math.min(30_000, pause.toMillis() * 3 / 2));
            }
        });
    }

    static <T> T showing(Services services, Job job, Supplier<T> task) {
        try (ProgressBar _ = new ProgressBar(services, job)) {
            return task.get();
        }
    }

    private void draw(Status status) {
        if (!status.busy() || (status.phase().isEmpty() && status.message().isEmpty() && status.rows() == 0)) {
            return;
        }
        String line = Texts.plain(Stream.of(
                        status.job(),
                        bar(status),
                        status.phase(),
                        status.state() == State.RUNNING ? Texts.progress(status) : "",
                        status.message())
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining("  ")));
        if (terminal) {
            // With wrapping off, the terminal cuts a line that is too long, and the next one replaces it whole.
            System.err.print(CLEAR_LINE + "\033[?7l" + line + "\033[?7h\r");
        } else {
            LOG.info(line);
        }
    }

    private static String bar(Status status) {
        if (status.fraction() == null) {
            return "";
        }
        int full = Math.clamp((long) (status.fraction() * CELLS), 0, CELLS);
        return "[" + "#".repeat(full) + "-".repeat(CELLS - full) + "] " + (int) (status.fraction() * 100) + "%";
    }

    /** Java's console says whether standard input and output are a terminal, but nothing of standard error. */
    private static boolean isTerminal() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString().matches("/dev/(pts/|tty).*");
        } catch (IOException notLinux) {
            return false;
        }
    }

    @Override
    public void close() {
        closed.countDown();
        drawing.join();
        if (terminal) {
            System.err.print(CLEAR_LINE);
        }
    }
}
