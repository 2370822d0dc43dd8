package io.tidemark.bench;

import io.tidemark.testing.Program;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Times Tidemark beside its alternatives, in turns on the same servers, and prints the best round of each.
 *
 * <p>A benchmark is a JUnit class named {@code NameBench}, run by {@code ./dev bench name}.
 */
public final class Race {
    public interface Action {
        void run() throws Exception;
    }

    private record Lap(double seconds, Map<String, Double> cpuSeconds, long peakMegabytes) {}

    private record Contender(String name, Action work, List<Lap> laps) {
        Lap best() {
            return laps.stream().min(Comparator.comparingDouble(Lap::seconds)).orElseThrow();
        }
    }

    private static final Map<String, String> SERVER_PID_FILES = Map.of(
            "postgres",
            "postgres/postmaster.pid",
            "clickhouse",
            "clickhouse/pid",
            "redis",
            "redis/pid",
            "mongodb",
            "mongodb-data/pid");
    private static final double TICKS_PER_SECOND = 100;

    private final String title;
    private final Action reset;
    private final Action check;
    private final List<Contender> contenders = new ArrayList<>();

    /** {@code reset} comes before each lap and {@code check}, which asserts the result, after it. Neither is timed. */
    public Race(String title, Action reset, Action check) {
        this.title = title;
        this.reset = reset;
        this.check = check;
    }

    /** A size that {@code ./dev bench NAME -Drows=N} can change. */
    public static long size(String property, long usual) {
        return Long.getLong(property, usual);
    }

    /** The first is Tidemark, to which the others are compared. */
    public Race add(String name, Action work) {
        contenders.add(new Contender(name, work, new ArrayList<>()));
        return this;
    }

    public void run() throws Exception {
        for (int round = 0; round < size("rounds", 3); round++) {
            for (Contender contender : contenders) {
                reset.run();
                contender.laps().add(time(contender.work()));
                check.run();
            }
        }
        System.out.printf(
                "%n%s (%s, %d ms added to each round trip, best of %d)%n",
                title, Program.isNative() ? "native" : "JVM", size("latency", 0), size("rounds", 3));
        for (Contender contender : contenders) {
            Lap best = contender.best();
            System.out.printf(
                    "  %-34s %7.2f s  %5.2fx   CPU s:",
                    contender.name(),
                    best.seconds(),
                    best.seconds() / contenders.getFirst().best().seconds());
            best.cpuSeconds()
                    .forEach((process, seconds) ->
                            System.out.print(seconds < 0.1 ? "" : " %s %.1f".formatted(process, seconds)));
            System.out.println(best.peakMegabytes() == 0 ? "" : "   peak " + best.peakMegabytes() + " MB");
        }
    }

    private static Lap time(Action work) throws Exception {
        Map<String, Double> before = cpuSeconds();
        long[] peak = {0};
        Thread watcher = Thread.ofPlatform().daemon().start(() -> {
            try {
                while (true) {
                    ProcessHandle.current()
                            .children()
                            .forEach(child -> peak[0] = Math.max(peak[0], peakMegabytes(child.pid())));
                    TimeUnit.MILLISECONDS.sleep(100);
                }
            } catch (InterruptedException finished) {
                // The lap is over.
            }
        });
        long start = System.nanoTime();
        work.run();
        double seconds = Duration.ofNanos(System.nanoTime() - start).toMillis() / 1000.0;
        watcher.interrupt();
        watcher.join();
        Map<String, Double> used = cpuSeconds();
        used.replaceAll((process, after) -> after - before.getOrDefault(process, 0.0));
        return new Lap(seconds, used, peak[0]);
    }

    private static Map<String, Double> cpuSeconds() throws IOException {
        Map<String, Double> seconds = new LinkedHashMap<>();
        seconds.put(
                "program",
                withChildren(ProcessHandle.current())
                        - cpuOf(ProcessHandle.current().pid(), 2));
        seconds.put("harness", cpuOf(ProcessHandle.current().pid(), 2));
        for (Map.Entry<String, String> server : new TreeMap<>(SERVER_PID_FILES).entrySet()) {
            long pid = Long.parseLong(Files.readAllLines(Servers.home().resolve(server.getValue()))
                    .getFirst()
                    .strip());
            seconds.put(
                    server.getKey(),
                    ProcessHandle.of(pid).map(Race::withChildren).orElse(0.0));
        }
        return seconds;
    }

    private static double withChildren(ProcessHandle process) {
        return Stream.concat(Stream.of(process), process.descendants())
                .mapToDouble(each -> cpuOf(each.pid(), 4))
                .sum();
    }

    /** The first two times in /proc/PID/stat are the process's own; the next two are those of children that ended. */
    private static double cpuOf(long pid, int times) {
        String stat = procFile(pid, "stat");
        return Stream.of(stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1))
                        .skip(11)
                        .limit(times)
                        .mapToLong(Long::parseLong)
                        .sum()
                / TICKS_PER_SECOND;
    }

    private static long peakMegabytes(long pid) {
        return procFile(pid, "status")
                .lines()
                .filter(line -> line.startsWith("VmHWM"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024)
                .sum();
    }

    private static String procFile(long pid, String name) {
        try {
            return Files.readString(Path.of("/proc", String.valueOf(pid), name));
        } catch (IOException ended) {
            return "";
        }
    }
}
