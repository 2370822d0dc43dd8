package io.tidemark.cli;

import io.tidemark.run.Job;
import io.tidemark.run.Plan;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        name = "plan",
        description = "Check jobs against the live schemas, and print their SQL, size and risks. Changes nothing.")
final class PlanCommand extends Subcommand {
    record Planned(String job, String kind, Map<String, String> facts, List<String> sql, List<String> risks) {}

    @Parameters(paramLabel = "JOB", arity = "0..1", description = "Default: every enabled job.")
    @Nullable
    String name;

    @Override
    int run(Services services) {
        if (name != null) {
            Planned planned = plan(services.jobs().get(name));
            print(planned, () -> text(planned));
            return Exit.OK;
        }
        services.jobs().requireFile();
        List<Planned> all = new ArrayList<>();
        int worst = Exit.OK;
        for (Job job : services.jobs().inFile().stream()
                .filter(it -> it.definition().enabled())
                .toList()) {
            try {
                all.add(plan(job));
            } catch (RuntimeException e) {
                worst = Math.max(worst, Exit.report(job.definition().name(), e));
            }
        }
        print(all, () -> all.stream().map(PlanCommand::text).collect(Collectors.joining("\n")));
        return worst;
    }

    private static Planned plan(Job job) {
        Plan plan = job.plan();
        return new Planned(job.definition().name(), job.definition().kind(), plan.facts(), plan.sql(), plan.risks());
    }

    private static String text(Planned plan) {
        StringBuilder text = new StringBuilder(plan.job() + " (" + plan.kind() + ")\n");
        text.append(Texts.table(plan.facts().entrySet().stream()
                        .map(fact -> List.of(fact.getKey(), fact.getValue()))
                        .toList())
                .indent(2));
        plan.sql().forEach(sql -> text.append('\n').append(sql.strip().indent(4)));
        plan.risks().forEach(risk -> text.append("\n  ! ").append(risk.indent(4).stripLeading()));
        return text.toString();
    }
}
