package io.tidemark.cli;

import io.tidemark.base.Refusal;
import io.tidemark.run.Job;
import io.tidemark.run.Report;
import io.tidemark.run.ledger.Rejects;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "rejects", description = "List, replay or waive what a job set aside.")
final class RejectsCommand extends Subcommand {
    @Parameters(paramLabel = "JOB")
    String name;

    @Option(names = "--retry", description = "Try each again; those that now fit are closed.")
    boolean retry;

    @Option(names = "--waive", description = "Close them all without delivering them.")
    boolean waive;

    @Option(names = "--limit", paramLabel = "N", description = "List this many. Default: 1000.")
    int limit = 1_000;

    @Override
    int run(Services services) {
        if (retry && waive) {
            throw new Refusal("choose --retry or --waive, not both");
        }
        if (retry) {
            Job job = services.jobs().get(name);
            long tried =
                    ProgressBar.showing(services, job, () -> services.errands().retry(job));
            long open = services.statuses().progressOf(job).rejects();
            print(Map.of("retried", tried, "open", open), () -> "%,d retried, %,d still open".formatted(tried, open));
        } else if (waive) {
            int waived = services.control().waive(name);
            print(Map.of("waived", waived, "open", 0), () -> "%,d waived".formatted(waived));
        } else {
            List<Rejects.Listed> rejects = services.control().rejects(name, Math.max(0, limit));
            print(
                    rejects,
                    () -> Texts.of(new Report(
                            "%,d open".formatted(services.statuses().of(name).rejects()),
                            List.of("key", "column", "cause"),
                            rejects.stream()
                                    .map(reject -> List.of(reject.key(), reject.column(), reject.cause()))
                                    .toList())));
        }
        return Exit.OK;
    }
}
