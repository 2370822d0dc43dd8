package io.tidemark.cli;

import io.tidemark.base.Refusal;
import io.tidemark.run.engine.Jobs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

@Command(
        name = "init",
        description = "Look at the connected databases, and write a starter job file. Overwrites nothing.")
final class InitCommand extends Subcommand {
    record Written(String file, List<String> jobs, List<String> suggested) {}

    private static final String SCHEMA_FILE = "tidemark.schema.json";
    private static final String HEAD = """
            # yaml-language-server: $schema=%s
            #
            # A start, written by `tidemark init` from up to 20 each of your tables, views and collections.
            # Delete the jobs that you do not need. None runs until you run it or give it a schedule:
            #
            #   tidemark plan        checks this file against the live schemas, and shows the SQL
            #   tidemark run JOB     runs one job
            #   tidemark serve       runs every schedule, and serves the dashboard

            """.formatted(SCHEMA_FILE);

    @Override
    void prepare(Services services) {
        // It needs no job file.
    }

    @Override
    int run(Services services) {
        Path file = Jobs.named(Optional.ofNullable(jobFile)).orElse(Jobs.DEFAULT_FILE);
        if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
            throw new Refusal(file + " exists already; name another file with --jobs");
        }
        List<Draft> drafts = services.starter().drafts();
        Written written = new Written(file.toString(), names(drafts, true), names(drafts, false));
        create(
                file,
                HEAD
                        + (written.jobs().isEmpty() ? "jobs: {}  # remove the braces with your first job\n" : "jobs:\n")
                        + drafts.stream().map(Draft::yaml).collect(Collectors.joining("\n")));
        Path schema = file.resolveSibling(SCHEMA_FILE);
        if (!Files.exists(schema, LinkOption.NOFOLLOW_LINKS)) {
            create(schema, services.schema().text());
        }
        print(
                written,
                () -> "wrote %s: %d ready to run, %d in comments. Next: tidemark plan%s"
                        .formatted(
                                file,
                                written.jobs().size(),
                                written.suggested().size(),
                                jobFile == null ? "" : " --jobs " + file));
        return Exit.OK;
    }

    private static List<String> names(List<Draft> drafts, boolean active) {
        return drafts.stream()
                .filter(draft -> draft.isActive() == active)
                .map(Draft::name)
                .toList();
    }

    private static void create(Path file, String text) {
        try {
            Files.writeString(file, text, StandardOpenOption.CREATE_NEW);
        } catch (IOException e) {
            throw new Refusal("cannot write " + file + ": " + e);
        }
    }
}
