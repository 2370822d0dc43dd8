package io.tidemark.cli;

import io.tidemark.base.Json;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A command that needs the application running. */
abstract class Subcommand {
    @Option(
            names = "--jobs",
            paramLabel = "FILE",
            order = 90,
            description = "The job file. Default: $TIDEMARK_JOBS, or tidemark.yaml.")
    @Nullable
    Path jobFile;

    @Option(names = "--json", order = 91, description = "Print the result as JSON.")
    boolean json;

    /** Returns the exit code. */
    abstract int run(Services services);

    /** Called before the HTTP port opens, so that no request meets a process that does not know its jobs yet. */
    void prepare(Services services) {
        services.jobs().load(Optional.ofNullable(jobFile));
    }

    /** Prints a result on standard output, in the form that was asked for. */
    final void print(Object result, Supplier<String> asText) {
        System.out.println(json ? Json.write(result) : asText.get());
    }
}
