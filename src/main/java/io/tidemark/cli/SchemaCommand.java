package io.tidemark.cli;

import picocli.CommandLine.Command;

@Command(name = "schema", description = "Print the job file's JSON Schema, for an editor's completion.")
final class SchemaCommand extends Subcommand {
    @Override
    void prepare(Services services) {
        // It needs no job file.
    }

    @Override
    int run(Services services) {
        System.out.print(services.schema().text());
        return Exit.OK;
    }
}
