package io.tidemark.cli;

import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.QuarkusApplication;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import io.quarkus.runtime.annotations.QuarkusMain;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Reads the command line, and starts Quarkus only for a command that has work to do. */
@QuarkusMain
public final class Main {
    private static @Nullable Subcommand chosen;

    private Main() {}

    public static void main(String... arguments) {
        int exitCode = Tidemark.commandLine()
                .setExecutionStrategy(parsed -> {
                    Integer helped = CommandLine.executeHelpRequest(parsed);
                    if (helped != null) {
                        return helped;
                    }
                    if (parsed.asCommandLineList().getLast().getCommand() instanceof Subcommand command) {
                        return launch(command);
                    }
                    return new CommandLine.RunLast().execute(parsed);
                })
                .execute(arguments);
        System.exit(exitCode);
    }

    private static int launch(Subcommand command) {
        try {
            Boot.configure(command instanceof ServeCommand);
        } catch (Refusal e) {
            return Exit.report(e);
        }
        chosen = command;
        Quarkus.run(Application.class, (exitCode, failure) -> {
            if (failure != null) {
                System.err.println("tidemark: cannot start: " + Secrets.describe(failure));
            }
            System.exit(failure == null ? exitCode : Exit.REFUSED);
        });
        return Exit.OK;
    }

    @Singleton
    static class Application implements QuarkusApplication {
        private final Services services;
        private volatile CompletableFuture<Integer> ended = CompletableFuture.completedFuture(Exit.OK);

        Application(Services services) {
            this.services = services;
        }

        /** Quarkus would wrap a refusal that is thrown from here in a report of its own. */
        void prepare(@Observes StartupEvent event) {
            try {
                Objects.requireNonNull(chosen).prepare(services);
            } catch (Refusal e) {
                Runtime.getRuntime().halt(Exit.report(e));
            }
        }

        @Override
        public int run(String... ignored) {
            ended = new CompletableFuture<>();
            try {
                ended.complete(Objects.requireNonNull(chosen).run(services));
            } catch (RuntimeException | Error e) {
                ended.complete(Exit.report(e));
            }
            return ended.join();
        }

        /** On SIGTERM the stores stay open until the steps in hand are finished. */
        void finishSteps(@Observes ShutdownEvent event) {
            boolean signalled = !ended.isDone();
            services.threads().shutDown();
            // The signal is how serve is meant to end. A run that it cut short keeps the JVM's 143, and so is retried.
            if (signalled && ended.join() == Exit.OK && chosen instanceof ServeCommand) {
                Runtime.getRuntime().halt(Exit.OK);
            }
        }
    }
}
