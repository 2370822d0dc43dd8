package io.tidemark.cli;

import io.tidemark.base.Refusal;
import io.tidemark.copy.CopyJob;
import io.tidemark.copy.Indexes;
import io.tidemark.mongo.SourceIndex.State;
import io.tidemark.run.Options;
import io.tidemark.run.Report;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "indexes", description = "List the MongoDB indexes that a copy needs, or build them ahead of its run.")
final class IndexesCommand extends Subcommand {
    @Parameters(paramLabel = "JOB")
    String name;

    @Option(names = "--build", description = "Build the missing ones, and wait for those being built.")
    boolean build;

    @Override
    int run(Services services) {
        if (!(services.jobs().get(name) instanceof CopyJob job)) {
            throw new Refusal(name + " is not a copy job, so it has no indexes to build");
        }
        Indexes indexes = job.indexes();
        List<Indexes.Entry> entries = build
                ? ProgressBar.showing(
                        services, job, () -> services.errands().run(job, Indexes.ERRAND, Options.NONE, indexes::build))
                : indexes.list();
        print(entries, () -> Texts.of(report(entries)));
        return Exit.OK;
    }

    private Report report(List<Indexes.Entry> entries) {
        long ready =
                entries.stream().filter(entry -> entry.state() == State.READY).count();
        return new Report(
                "%s: %d of %d indexes are ready".formatted(name, ready, entries.size()),
                List.of("collection", "index", "state", "progress"),
                entries.stream()
                        .map(entry -> List.of(
                                entry.collection(),
                                entry.index(),
                                entry.state().name().toLowerCase(Locale.ROOT),
                                entry.build() == null ? "" : entry.build().progress()))
                        .toList());
    }
}
