package io.tidemark.cli;

import io.tidemark.base.Refusal;
import io.tidemark.run.Job;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "backfill", description = "Copy a PostgreSQL table into ClickHouse, with no job file.")
final class BackfillCommand extends RunningCommand {
    @Parameters(paramLabel = "TABLE", description = "Named as in SQL. The job is backfill:TABLE.")
    String table;

    @Option(
            names = "--to",
            paramLabel = "TABLE",
            description = "The target, created if missing. Default: the source's name.")
    @Nullable
    String to;

    @Option(names = "--key", paramLabel = "COLUMN", split = ",", description = "Default: the primary key.")
    List<String> key = new ArrayList<>();

    @Option(names = "--where", paramLabel = "SQL", description = "Only the rows that meet this condition.")
    @Nullable
    String where;

    @Option(names = "--since", paramLabel = "COLUMN=SPAN", description = "Only recent rows, such as created_at=180d.")
    @Nullable
    String since;

    @Option(
            names = {"--columns", "--column"},
            paramLabel = "TARGET=SQL",
            description = "Fill a target column from an expression. Repeat it for more.")
    Map<String, String> columns = new LinkedHashMap<>();

    @Option(
            names = "--rebuild-views",
            paramLabel = "true|false",
            arity = "0..1",
            fallbackValue = "true",
            description = "Whether to rebuild the target's summing views afterwards.")
    @Nullable
    String rebuildViews;

    @Option(names = "--parallelism", paramLabel = "N", description = "Chunks that this process copies at once.")
    @Nullable
    String parallelism;

    @Option(names = "--max-rate", paramLabel = "ROWS", description = "Rows a second, at most.")
    @Nullable
    String maxRate;

    @Option(names = "--max-rejects", paramLabel = "N", description = "Fail once more rows than this are set aside.")
    @Nullable
    String maxRejects;

    @Override
    void prepare(Services services) {
        // It needs no job file.
    }

    @Override
    List<Job> jobs(Services services) {
        Flags keys = new Flags()
                .add("kind", "backfill")
                .add("from", table)
                .add("to", to)
                .add("key", key)
                .add("where", where)
                .add("since", since == null ? null : window(since))
                .add("columns", columns)
                .add("rebuild_views", rebuildViews)
                .add("parallelism", parallelism)
                .add("max_rate", maxRate)
                .add("max_rejects", maxRejects);
        return List.of(services.jobs().adHoc("backfill:" + table, keys.asKeys()));
    }

    private static Map<String, String> window(String flag) {
        String[] parts = flag.split("[=:]", 2);
        if (parts.length < 2) {
            throw new Refusal("--since needs a column and a span, such as --since created_at=180d");
        }
        return Map.of("column", parts[0], "last", parts[1]);
    }
}
