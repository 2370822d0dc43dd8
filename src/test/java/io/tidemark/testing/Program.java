package io.tidemark.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.restassured.RestAssured;
import io.restassured.specification.RequestSpecification;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;

/** The built program as a process: the binary that the property {@code tidemark.binary} names, or else the JVM build. */
public final class Program implements AutoCloseable {
    /** Generous: it only ends a test that hangs. */
    public static final Duration PATIENCE = Duration.ofMinutes(3);

    private final Process process;
    private final Path out;
    private final Path err;
    private final String port;

    Program(List<String> launcher, Path folder, Map<String, String> environment, String... arguments) {
        List<String> command = new ArrayList<>(launcher);
        command.addAll(List.of(arguments));
        port = environment.getOrDefault("TIDEMARK_PORT", "8080");
        try {
            out = Files.createTempFile(folder, "out", ".txt");
            err = Files.createTempFile(folder, "err", ".txt");
            ProcessBuilder builder = new ProcessBuilder(command)
                    .directory(folder.toFile())
                    .redirectOutput(out.toFile())
                    .redirectError(err.toFile());
            builder.environment()
                    .keySet()
                    .removeIf(name -> name.startsWith("TIDEMARK_") || name.startsWith("QUARKUS_"));
            builder.environment().put("QUARKUS_HTTP_HOST", "127.0.0.1");
            builder.environment().putAll(environment);
            process = builder.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static boolean isNative() {
        return System.getProperty("tidemark.binary") != null;
    }

    /** The words that start the program. */
    public static List<String> launcher() {
        if (isNative()) {
            return List.of(Path.of(System.getProperty("tidemark.binary"))
                    .toAbsolutePath()
                    .toString());
        }
        return jvmLauncher();
    }

    public static List<String> jvmLauncher() {
        List<String> words = new ArrayList<>(List.of(
                System.getProperty("java.home") + "/bin/java",
                "-Xmx256m",
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                Boolean.getBoolean("tidemark.bench") ? "-XX:+TieredCompilation" : "-XX:TieredStopAtLevel=1"));
        words.addAll(WarmUp.javaOptions());
        words.addAll(List.of(
                "-jar",
                Path.of("target/quarkus-app/quarkus-run.jar").toAbsolutePath().toString()));
        return words;
    }

    /** Polls until the condition holds. */
    public static void eventually(String what, Callable<Boolean> condition) {
        Awaitility.await(what)
                .atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(50))
                .pollInSameThread()
                .until(condition);
    }

    public Program await() {
        try {
            assertThat(process.waitFor(PATIENCE))
                    .as(() -> "still running:\n" + err())
                    .isTrue();
            return this;
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Waits for the end and asserts the exit code. */
    public Program exited(int code) {
        assertThat(exitCode())
                .as(() -> "exit code, with output:\n" + out() + err())
                .isEqualTo(code);
        return this;
    }

    public int exitCode() {
        return await().process.exitValue();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    public long pid() {
        return process.pid();
    }

    public String out() {
        return read(out);
    }

    public String err() {
        return read(err);
    }

    /** Standard output, parsed. */
    public JsonNode json() {
        try {
            return new ObjectMapper().readTree(out());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Sends a signal, such as TERM, STOP or CONT. */
    public Program signal(String name) {
        try {
            new ProcessBuilder("bash", "-c", "kill -" + name + " " + pid())
                    .start()
                    .waitFor();
            return this;
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    /** As {@code kill -9}. */
    public void kill() {
        process.destroyForcibly();
        await();
    }

    /** The address of {@code serve}. */
    public String url() {
        return "http://127.0.0.1:" + port;
    }

    /** A request to {@code serve}. */
    public RequestSpecification http() {
        return RestAssured.given().baseUri(url());
    }

    /** Waits until {@code serve} is ready. */
    public Program ready() {
        return answering("/q/health/ready");
    }

    /** Waits until {@code serve} answers this path with 200. */
    public Program answering(String path) {
        eventually("serve answers " + path, () -> {
            assertThat(isAlive()).as(this::err).isTrue();
            try {
                return ((HttpURLConnection) URI.create(url() + path).toURL().openConnection()).getResponseCode() == 200;
            } catch (IOException notYet) {
                return false;
            }
        });
        return this;
    }

    @Override
    public void close() {
        kill();
    }

    private static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
