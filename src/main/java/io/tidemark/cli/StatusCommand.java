package io.tidemark.cli;

import io.tidemark.run.engine.Status;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "status", description = "Show how jobs stand.")
final class StatusCommand extends Subcommand {
    @Parameters(paramLabel = "JOB", arity = "0..1", description = "Default: every job.")
    @Nullable
    String name;

    @Override
    int run(Services services) {
        if (name == null) {
            List<Status> all = services.statuses().all();
            print(all, () -> Texts.overview(all));
        } else {
            Status status = services.statuses().of(name);
            print(status, () -> Texts.details(status));
        }
        return Exit.OK;
    }
}
