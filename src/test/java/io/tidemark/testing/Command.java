package io.tidemark.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A tool or a server that a test runs, with both its outputs in one file. */
public final class Command implements AutoCloseable {
    private final Process process;
    private final Path output;

    public Command(Path folder, Object... words) throws IOException {
        List<String> command = Stream.of(words).map(String::valueOf).toList();
        output = Files.createTempFile(folder, "command", ".txt");
        process = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
    }

    /** Runs a script to its end, and returns its output. The arguments are {@code $1} and on. */
    public static String bash(Path folder, String script, Object... arguments)
            throws IOException, InterruptedException {
        Object[] words = Stream.concat(Stream.of("bash", "-euc", script, "bash"), Stream.of(arguments))
                .toArray();
        return new Command(folder, words).succeeded();
    }

    /** A program that {@code ./dev} installed into this folder. */
    public static Path tool(String folder, String name) {
        return Servers.home().resolve(folder).resolve("bin").resolve(name);
    }

    public static Path inCheckout(String file) {
        return Path.of(file).toAbsolutePath();
    }

    public int exitCode() throws InterruptedException {
        assertThat(process.waitFor(Program.PATIENCE)).as(this::output).isTrue();
        return process.exitValue();
    }

    public String succeeded() throws InterruptedException {
        assertThat(exitCode()).as(this::output).isZero();
        return output();
    }

    public Command listening(int port) {
        Program.eventually("a server listens on " + port, () -> {
            assertThat(process.isAlive()).as(this::output).isTrue();
            try (var _ = new Socket(InetAddress.getLoopbackAddress(), port)) {
                return true;
            } catch (IOException notYet) {
                return false;
            }
        });
        return this;
    }

    public Command printed(String text) {
        Program.eventually("a server prints " + text, () -> {
            assertThat(process.isAlive()).as(this::output).isTrue();
            return output().contains(text);
        });
        return this;
    }

    public String output() {
        try {
            return Files.readString(output).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        process.destroy();
        process.onExit().join();
    }
}
