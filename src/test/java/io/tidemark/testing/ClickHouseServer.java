package io.tidemark.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A ClickHouse of a test's own, which reads {@code clickhouse/config.d} and {@code clickhouse/users.d} in its folder. */
public final class ClickHouseServer implements AutoCloseable {
    private final ProcessHandle process;

    public ClickHouseServer(Path folder, int port) throws IOException, InterruptedException {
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
    public void close() {
        process.destroyForcibly();
        // Not ours to reap, so it may linger as a zombie, which has no command.
        Program.eventually("ClickHouse ends", () -> process.info().command().isEmpty());
    }
}
