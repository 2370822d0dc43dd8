package io.tidemark.cli;

import io.tidemark.run.Job;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "run", description = "Run or resume a job, and exit.")
final class RunCommand extends RunningCommand {
    @Parameters(paramLabel = "JOB", arity = "1..*", description = "Several run one after another.")
    List<String> names;

    @Option(names = "--from", paramLabel = "DAY", description = "Totals: recompute from this day, such as 2026-03-01.")
    @Nullable
    String from;

    @Option(names = "--to", paramLabel = "DAY", description = "Totals: recompute up to and including this day.")
    @Nullable
    String to;

    @Mixin
    RebuildCommand.RunOptions rebuild;

    @Override
    List<Job> jobs(Services services) {
        return names.stream().map(services.jobs()::get).toList();
    }

    @Override
    Flags options() {
        return rebuild.asFlags().add("from", from).add("to", to);
    }
}
