package io.tidemark.cli;

import io.tidemark.run.Job;
import io.tidemark.run.Options;
import io.tidemark.run.Report;
import io.tidemark.run.Verdict;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "verify", description = "Compare a job's target with its source. Exits 3 if a difference remains.")
final class VerifyCommand extends Subcommand {
    @Parameters(paramLabel = "JOB", arity = "1..*", description = "Several are verified one after another.")
    List<String> names;

    @Option(names = "--repair", description = "Rewrite what differs, and only that.")
    boolean repair;

    @Option(names = "--force", description = "Repair even if more than max_removed of the target would be removed.")
    boolean force;

    @Override
    int run(Services services) {
        Options options = new Flags().set("repair", repair).set("force", force).asOptions();
        int worst = Exit.OK;
        for (Job job : names.stream().map(services.jobs()::get).toList()) {
            try {
                services.runner().connect(job);
                Verdict verdict = ProgressBar.showing(
                        services, job, () -> services.errands().verify(job, options));
                print(verdict, () -> Texts.of(report(job.definition().name(), verdict)));
                worst = Math.max(worst, verdict.drift() > 0 ? Exit.DIFFERENT : Exit.OK);
            } catch (RuntimeException e) {
                worst = Math.max(worst, Exit.report(job.definition().name(), e));
            }
            if (services.threads().isShuttingDown()) {
                break;
            }
        }
        return worst;
    }

    private static Report report(String job, Verdict verdict) {
        return new Report(
                job + ": " + Texts.of(verdict),
                List.of("difference", "key", "columns"),
                verdict.differences().stream()
                        .map(it -> List.of(
                                it.type().name().toLowerCase(Locale.ROOT), it.key(), String.join(", ", it.columns())))
                        .toList());
    }
}
