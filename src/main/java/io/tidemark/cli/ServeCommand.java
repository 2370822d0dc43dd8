package io.tidemark.cli;

import io.tidemark.base.Setting;
import io.tidemark.postgres.PostgresUrl;
import org.jboss.logging.Logger;
import picocli.CommandLine.Command;

@Command(name = "serve", description = "Run every schedule, and serve health, metrics, the API and the dashboard.")
final class ServeCommand extends Subcommand {
    @Override
    void prepare(Services services) {
        PostgresUrl.ledger().required();
        Setting.REDIS_URL.required();
        super.prepare(services);
    }

    @Override
    int run(Services services) {
        Logger.getLogger(ServeCommand.class)
                .infof(
                        "serving %d jobs on port %s%s",
                        services.jobs().inFile().size(),
                        Boot.port(),
                        Setting.TOKEN.value().isPresent()
                                ? ""
                                : "; the API and dashboard are off without " + Setting.TOKEN.variable());
        services.service().serve();
        return Exit.OK;
    }
}
