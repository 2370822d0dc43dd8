package io.tidemark.cli;

import io.tidemark.base.Durations;
import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.Report;
import io.tidemark.run.engine.Call;
import io.tidemark.run.engine.Status;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A command that runs jobs and exits. */
abstract class RunningCommand extends Subcommand {
    @Option(
            names = "--max-time",
            paramLabel = "SPAN",
            order = 80,
            description = "Stop after this long, such as 50m. The same command goes on from there.")
    @Nullable
    String maxTime;

    @Option(names = "--again", order = 81, description = "Start anew, even if the job has finished or is half done.")
    boolean again;

    @Option(
            names = "--force",
            order = 82,
            description = "Go on even if more than max_removed of the target would be removed.")
    boolean force;

    @Option(names = "--dry-run", order = 83, description = "Show what would change, and write nothing to the target.")
    boolean dryRun;

    abstract List<Job> jobs(Services services);

    /** The run options that this command's own flags give. */
    Flags options() {
        return new Flags();
    }

    @Override
    final int run(Services services) {
        Instant deadline = maxTime == null ? Instant.MAX : Instant.now().plus(Durations.parse(maxTime));
        Call call = Call.byCommand(
                again,
                options().set("force", force).asOptions(),
                () -> Instant.now().isAfter(deadline));
        List<Job> jobs = jobs(services);
        int worst = Exit.OK;
        for (Job job : jobs) {
            try {
                worst = Math.max(worst, dryRun ? dryRun(services, job, call.options()) : run(services, job, call));
            } catch (RuntimeException e) {
                worst = Math.max(worst, Exit.report(job.definition().name(), e));
            }
            if (services.threads().isShuttingDown()) {
                break;
            }
        }
        return worst;
    }

    private int run(Services services, Job job, Call call) {
        services.runner().connect(job);
        try (ProgressBar _ = new ProgressBar(services, job)) {
            services.chores().tidy();
            services.runner().run(job, call);
        }
        Status status = services.statuses().progressOf(job);
        print(status, () -> Texts.summary(status));
        return status.enabled() ? Exit.of(status.state()) : Exit.OK;
    }

    private int dryRun(Services services, Job job, Options options) {
        Report report =
                ProgressBar.showing(services, job, () -> services.errands().dryRun(job, options));
        print(report, () -> Texts.of(report));
        return Exit.OK;
    }
}
