package io.tidemark.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A ClickHouse of a test's own, which reads {@code clickhouse/config.d} and {@code clickhouse/users.d} in its folder. */
public final class ClickHouseServer implements AutoCloseable {
    private final Path folder;
    private final ProcessHandle process;

    public ClickHouseServer(Path folder, int port) throws IOException, InterruptedException {
        this.folder = folder;
        Command.bash(
                folder,
                "CH_CACHE=$1 \"$2\" clickhouse $3",
                Servers.home().resolve("clickhouse-engine"),
                Command.inCheckout("scripts/start-clickhouse.sh"),
                port);
        process = ProcessHandle.of(Long.parseLong(
                        Files.readString(folder.resolve("clickhouse/pid")).strip()))
                .orElseThrow();
    }

    @Override
    public void close() throws IOException, InterruptedException {
        process.destroyForcibly();
        // Not ours to reap, so it may linger as a zombie. It holds its port until every thread is one.
        Command.bash(
                folder,
                "home=. && . \"$1\" && within 60 ended $2",
                Command.inCheckout("scripts/servers.sh"),
                process.pid());
    }
}
