package io.tidemark.chaos;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import io.tidemark.testing.Command;
import io.tidemark.testing.Proxy;
import io.tidemark.testing.Sandbox;
import io.tidemark.testing.Servers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/** Servers of the campaign's own, which it may crash. Tidemark reaches them through proxies; writers and oracles do not. */
final class Estate implements AutoCloseable {
    final Sandbox box;
    final Proxy postgres;
    final Proxy clickHouse;
    final Proxy mongo;
    final RedisPair redis;

    private final Path home = Files.createTempDirectory("tidemark-chaos");
    private final ReadWriteLock uptime = new ReentrantReadWriteLock(true);

    Estate() throws IOException, InterruptedException {
        for (String installed : List.of("tools", "mongodb", "clickhouse-engine")) {
            Files.createSymbolicLink(home.resolve(installed), Servers.home().resolve(installed));
        }
        dev("up");
        box = new Sandbox(home);
        postgres = box.closing(new Proxy(Servers.port(home, "postgres")));
        clickHouse = box.closing(new Proxy(Servers.port(home, "clickhouse")));
        mongo = box.closing(new Proxy(Servers.port(home, "mongodb")));
        redis = box.closing(new RedisPair());
        box.set("TIDEMARK_POSTGRES_URL", box.postgresUrl(postgres.port()))
                .set("TIDEMARK_CLICKHOUSE_URL", box.clickHouseUrl(clickHouse.port()))
                .set("TIDEMARK_MONGODB_URL", "mongodb://127.0.0.1:" + mongo.port())
                .set("TIDEMARK_REDIS_URL", redis.sentinelUrl())
                .set("QUARKUS_REDIS_CLIENT_TYPE", "sentinel")
                .set("QUARKUS_REDIS_MASTER_NAME", RedisPair.NAME);
    }

    String mongoUrl() {
        return "mongodb://127.0.0.1:" + Servers.port(home, "mongodb");
    }

    /** No server crashes under the action, so an error that it meets is Tidemark's doing. */
    <T> T whileUp(Callable<T> action) {
        return holding(uptime.readLock(), action);
    }

    String pg(String sql) {
        return whileUp(() -> box.pg(sql));
    }

    String ch(String sql) {
        return whileUp(() -> box.ch(sql));
    }

    void crashAndRestart(String server) {
        holding(uptime.writeLock(), () -> {
            dev("crash " + server);
            dev("up");
            box.reconnect();
            return true;
        });
    }

    private static <T> T holding(Lock lock, Callable<T> action) {
        lock.lock();
        try {
            return action.call();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        } finally {
            lock.unlock();
        }
    }

    private void dev(String command) throws IOException, InterruptedException {
        Command.bash(home, "TIDEMARK_DEV_HOME=$PWD \"$1\" " + command, Command.inCheckout("dev"));
    }

    @Override
    public void close() throws Exception {
        try {
            box.close();
        } finally {
            dev("down");
            MoreFiles.deleteRecursively(home, RecursiveDeleteOption.ALLOW_INSECURE);
        }
    }
}
