package io.tidemark.cli;

import io.tidemark.base.Refusal;
import io.tidemark.run.Job;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "rebuild", description = "Recompute a materialized view while its writers go on, with no job file.")
final class RebuildCommand extends RunningCommand {
    /** The options of one run, which {@code run} takes too. */
    static final class RunOptions {
        @Option(names = "--no-swap", description = "Rebuild: stop before the swap, and show old against new.")
        boolean noSwap;

        @Option(names = "--promote", description = "Rebuild: finish a run that --no-swap stopped.")
        boolean promote;

        @Option(names = "--revert", description = "Rebuild: bring back the table that the last one replaced.")
        boolean revert;

        @Option(
                names = "--partition",
                paramLabel = "ID",
                description = "Rebuild: only this partition of the target. Repeat it for more.")
        List<String> partitions = new ArrayList<>();

        Flags asFlags() {
            if (noSwap && promote) {
                throw new Refusal("--no-swap and --promote exclude each other");
            }
            return new Flags()
                    .set("no_swap", noSwap)
                    .set("promote", promote)
                    .set("revert", revert)
                    .add("partition", partitions.isEmpty() ? null : String.join(",", partitions));
        }
    }

    private static final int LARGEST_FILE = 200_000;

    @Parameters(paramLabel = "VIEW", description = "Named as in SQL. The job is rebuild:VIEW.")
    String view;

    @Option(names = "--select", paramLabel = "FILE", description = "Move the view to the query in this file.")
    @Nullable
    Path select;

    @Option(names = "--table", paramLabel = "FILE", description = "Give the target the CREATE TABLE in this file.")
    @Nullable
    Path table;

    @Mixin
    RunOptions runOptions;

    @Option(names = "--keep-old", paramLabel = "SPAN", description = "Keep the replaced table this long. Default: 1d.")
    @Nullable
    String keepOld;

    @Option(names = "--max-removed", paramLabel = "SHARE", description = "Stop if more would be removed. Default: 5%%.")
    @Nullable
    String maxRemoved;

    @Option(names = "--parallelism", paramLabel = "N", description = "Slices that run at once.")
    @Nullable
    String parallelism;

    @Option(names = "--slice-rows", paramLabel = "ROWS", description = "Source rows in a slice.")
    @Nullable
    String sliceRows;

    @Option(names = "--max-rate", paramLabel = "ROWS", description = "Source rows a second, at most.")
    @Nullable
    String maxRate;

    @Option(names = "--max-memory-mb", paramLabel = "N", description = "Server memory for one query. Default: 1000.")
    @Nullable
    String maxMemoryMb;

    @Override
    void prepare(Services services) {
        // It needs no job file.
    }

    @Override
    Flags options() {
        return runOptions.asFlags();
    }

    @Override
    List<Job> jobs(Services services) {
        Flags keys = new Flags()
                .add("kind", "rebuild")
                .add("view", view)
                .add("select", select == null ? null : read(select))
                .add("table", table == null ? null : read(table))
                .add("keep_old", keepOld)
                .add("max_removed", maxRemoved)
                .add("parallelism", parallelism)
                .add("slice_rows", sliceRows)
                .add("max_rate", maxRate)
                .add("max_memory_mb", maxMemoryMb);
        return List.of(services.jobs().adHoc("rebuild:" + view, keys.asKeys()));
    }

    private static String read(Path file) {
        try {
            if (Files.size(file) > LARGEST_FILE) {
                throw new Refusal(file + " is over the limit of 200 kB for one statement");
            }
            return Files.readString(file).replaceFirst("^\uFEFF", "");
        } catch (IOException e) {
            throw new Refusal("cannot read " + file + ": " + e);
        }
    }
}
