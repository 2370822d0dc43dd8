package io.tidemark.cli;

import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;
import picocli.CommandLine.UnmatchedArgumentException;

/** The top of the command line. */
@Command(
        name = "tidemark",
        version = "tidemark " + Tidemark.VERSION,
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        sortOptions = false,
        usageHelpAutoWidth = false,
        description = "Keeps derived data right.",
        subcommands = {
            ServeCommand.class,
            RunCommand.class,
            BackfillCommand.class,
            RebuildCommand.class,
            PlanCommand.class,
            StatusCommand.class,
            ControlCommands.Pause.class,
            ControlCommands.Resume.class,
            ControlCommands.Cancel.class,
            RejectsCommand.class,
            VerifyCommand.class,
            IndexesCommand.class,
            InitCommand.class,
            SchemaCommand.class,
            CompletionCommand.class,
        })
final class Tidemark implements Callable<Integer> {
    static final String VERSION = "0.1.0";

    @Spec
    CommandSpec spec;

    static CommandLine commandLine() {
        return new CommandLine(new Tidemark())
                .setExpandAtFiles(false)
                .setUsageHelpWidth(110)
                .setParameterExceptionHandler((problem, _) -> {
                    CommandLine command = problem.getCommandLine();
                    command.getErr().println("tidemark: " + problem.getMessage());
                    if (!UnmatchedArgumentException.printSuggestions(problem, command.getErr())) {
                        command.getErr()
                                .println("See: " + command.getCommandSpec().qualifiedName() + " --help");
                    }
                    return Exit.REFUSED;
                });
    }

    @Override
    public Integer call() {
        spec.commandLine().usage(System.err);
        return Exit.REFUSED;
    }
}
