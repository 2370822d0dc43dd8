package io.tidemark.chaos;

import static org.assertj.core.api.Assertions.assertThat;

import io.tidemark.testing.Program;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.Test;

/**
 * The fault campaign. One round is part of every test run; {@code ./dev chaos} plays many. The seed fixes which faults
 * come and when, but not what the workers are doing just then.
 */
class ChaosIT {
    private static final int FAULTS = Integer.getInteger("faults", 1);
    private static final long SEED = Long.getLong("seed", 1);
    private static final Path LOG = Path.of("target/chaos.log");

    /** No fault here is one that a retry could not get over. */
    private static final String TROUBLE = """
            SELECT job, state, failure FROM tidemark.run WHERE state IN ('failed', 'incomplete')
            UNION ALL SELECT job, 'rejected', cause FROM tidemark.reject
            """;

    private static final String LATEST_RUNS = "SELECT DISTINCT ON (job) * FROM tidemark.run ORDER BY job, id DESC";

    @Test
    void everyKindStaysExactUnderFaults() throws Exception {
        try (Estate estate = new Estate()) {
            List<Scenario> scenarios = List.of(
                    new BackfillScenario(estate),
                    new CopyScenario(estate),
                    new RebuildScenario(estate),
                    new OrdersScenario(estate),
                    new WebhookScenario(estate));
            estate.box.jobs(scenarios.stream()
                    .map(scenario -> scenario.jobs().indent(2))
                    .collect(Collectors.joining("", "jobs:\n", "")));
            Workers workers = new Workers(estate.box);
            Faults faults = new Faults(estate, workers, new Random(SEED));
            try {
                while (faults.count() < FAULTS) {
                    playRound(scenarios, workers, faults);
                    Program.eventually("every target is right", () -> {
                        assertThat(estate.pg(TROUBLE)).isEmpty();
                        assertThat(workers.areAlive())
                                .as("no worker ends by itself")
                                .isTrue();
                        Thread.sleep(300);
                        return workers.areAwake() && scenarios.stream().allMatch(Scenario::isRight);
                    });
                    System.out.println("chaos, seed " + SEED + ": right after " + faults.count() + " faults");
                }
            } catch (ConditionTimeoutException e) {
                throw new AssertionError(
                        "%s: %s%nLatest runs:%n%s%nLatest log lines:%n%s"
                                .formatted(e.getMessage(), scenarios, estate.pg(LATEST_RUNS), workers.lastLines(12)),
                        e);
            } finally {
                Files.writeString(LOG, workers.log());
                System.out.println(faults + "\nThe workers' log is in " + LOG);
                System.out.println(scenarios);
            }
        }
    }

    private static void playRound(List<Scenario> scenarios, Workers workers, Faults faults) throws Exception {
        AtomicBoolean over = new AtomicBoolean();
        List<Future<Boolean>> writers = new ArrayList<>();
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            for (Runnable writer : scenarios.stream()
                    .flatMap(scenario -> scenario.writers(workers).stream())
                    .toList()) {
                writers.add(threads.submit(() -> {
                    while (!over.get()) {
                        writer.run();
                        Thread.sleep(100);
                    }
                    return true;
                }));
            }
            try {
                faults.dealDeck();
            } finally {
                over.set(true);
            }
        }
        for (Future<Boolean> writer : writers) {
            writer.get();
        }
    }
}
