package io.tidemark.testing;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * One test's world: a database of its own in each store, a folder, and the built program pointed at them. It shares
 * no code with the product. Declare it as {@code @RegisterExtension final Sandbox box = new Sandbox()}.
 *
 * <p>Query results are text, a line per row and {@code |} between values, alike for both stores.
 */
public final class Sandbox implements AfterEachCallback, AutoCloseable {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    /** The name of its database in every store. */
    public final String name = "t" + UUID.randomUUID().toString().substring(0, 8);

    public final Path folder;

    private final Map<String, String> environment = new HashMap<>();
    private final List<AutoCloseable> resources = new CopyOnWriteArrayList<>();
    private final int postgresPort;
    private final int clickHousePort;
    private Connection postgres;

    public Sandbox() {
        this(Servers.home());
    }

    /** On another set of servers that {@code ./dev} started. */
    public Sandbox(Path home) {
        postgresPort = Servers.port(home, "postgres");
        clickHousePort = Servers.port(home, "clickhouse");
        WarmUp.beforeTest();
        try (Connection admin = connect("postgres")) {
            query(admin, "CREATE DATABASE " + name);
            postgres = connect(name);
            folder = Files.createTempDirectory("tidemark-test");
        } catch (SQLException | IOException e) {
            throw new IllegalStateException("cannot set up a test; are the servers up? Run ./dev up", e);
        }
        clickHouse("default", "CREATE DATABASE " + name + " ENGINE = Atomic");
        set("TIDEMARK_POSTGRES_URL", postgresUrl(postgresPort));
        set("TIDEMARK_REDIS_URL", "redis://:test@127.0.0.1:" + Servers.port(home, "redis"));
        set("TIDEMARK_CLICKHOUSE_URL", clickHouseUrl(clickHousePort));
        set("TIDEMARK_MONGODB_URL", "mongodb://127.0.0.1:" + Servers.port(home, "mongodb"));
    }

    public String postgresUrl(int port) {
        return "postgres://test:test@127.0.0.1:" + port + "/" + name;
    }

    public String clickHouseUrl(int port) {
        return "http://test:test@127.0.0.1:" + port + "/" + name;
    }

    /** Sets a variable for processes started from now on. Empty counts as unset. */
    public Sandbox set(String variable, String value) {
        environment.put(variable, value);
        return this;
    }

    /** Writes tidemark.yaml. */
    public Sandbox jobs(String yaml) {
        write("tidemark.yaml", yaml);
        return this;
    }

    public Path write(String file, String text) {
        try {
            return Files.writeString(folder.resolve(file), text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Closes the resource when the test ends, before the databases are dropped. */
    public <T extends AutoCloseable> T closing(T resource) {
        resources.add(resource);
        return resource;
    }

    /** Starts the program. It is killed when the test ends. */
    public Program start(String... arguments) {
        return start(Program.launcher(), arguments);
    }

    /** Starts the program by other words than {@link Program#launcher()}. */
    public Program start(List<String> launcher, String... arguments) {
        return closing(new Program(launcher, folder, environment, arguments));
    }

    /** Runs the program to its end, whatever its exit code. */
    public Program run(String... arguments) {
        return start(arguments).await();
    }

    /** Runs the program and asserts exit code 0. */
    public Program succeed(String... arguments) {
        return run(arguments).exited(0);
    }

    /** Starts {@code serve} on a free port and waits until it is ready. */
    public Program serve() {
        set("TIDEMARK_PORT", String.valueOf(Servers.freePort()));
        return start("serve").ready();
    }

    /** The state of a job's latest run, read from the ledger: much cheaper to poll than {@code status}. */
    public String state(String job) {
        return latestRun("state", job, "new");
    }

    /** The rows that a job's latest run has counted, read from the ledger. */
    public long rows(String job) {
        return Long.parseLong(latestRun("rows", job, "0"));
    }

    private String latestRun(String column, String job, String otherwise) {
        String value = pg("SELECT to_regclass('tidemark.run') IS NULL").equals("t")
                ? ""
                : pg("SELECT " + column + " FROM tidemark.run WHERE job = $$" + job + "$$ ORDER BY id DESC LIMIT 1");
        return value.isEmpty() ? otherwise : value;
    }

    /** Runs statements in PostgreSQL and returns the last result. */
    public synchronized String pg(String sql) {
        return query(postgres, sql);
    }

    /** Another connection, for a slow transaction or a writer. Run statements on it with {@link #query}. */
    public Connection connection() throws SQLException {
        return closing(connect(name));
    }

    /** Runs statements in ClickHouse, each ended by a semicolon at the end of a line, and returns the last result. */
    public String ch(String sql) {
        String result = "";
        for (String statement : sql.strip().split(";\\s*(\\n|$)", 0)) {
            result = clickHouse(name, statement);
        }
        return result;
    }

    public static String query(Connection connection, String sql) {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            List<String> lines = new ArrayList<>();
            for (boolean rows = statement.execute(sql);
                    rows || statement.getUpdateCount() >= 0;
                    rows = statement.getMoreResults()) {
                lines.clear();
                for (ResultSet row = statement.getResultSet(); rows && row.next(); ) {
                    StringJoiner line = new StringJoiner("|");
                    for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
                        line.add(row.getString(i) == null ? "\\N" : row.getString(i));
                    }
                    lines.add(line.toString());
                }
            }
            return String.join("\n", lines);
        } catch (SQLException e) {
            throw new IllegalStateException(e.getMessage() + " in: " + sql, e);
        }
    }

    /** For after a restart of PostgreSQL. */
    public synchronized void reconnect() throws SQLException {
        postgres.close();
        postgres = connect(name);
    }

    private Connection connect(String database) throws SQLException {
        Connection connection = DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:" + postgresPort + "/" + database, "test", "test");
        query(connection, "SET TIME ZONE 'UTC'");
        return connection;
    }

    private String clickHouse(String database, String sql) {
        try {
            HttpResponse<String> reply = HTTP.send(
                    HttpRequest.newBuilder(Servers.clickHouse(clickHousePort, database))
                            .POST(HttpRequest.BodyPublishers.ofString(sql))
                            .build(),
                    HttpResponse.BodyHandlers.ofString());
            if (reply.statusCode() != 200) {
                throw new IllegalStateException(reply.body() + " in: " + sql);
            }
            return reply.body().replaceFirst("\n\\z", "").replace('\t', '|');
        } catch (IOException | InterruptedException e) {
            throw new IllegalStateException(e + " in: " + sql, e);
        }
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        close();
    }

    @Override
    public void close() throws Exception {
        for (AutoCloseable resource : resources.reversed()) {
            resource.close();
        }
        postgres.close();
        try (Connection admin = connect("postgres")) {
            query(admin, "DROP DATABASE " + name + " WITH (FORCE)");
        }
        clickHouse("default", "DROP DATABASE " + name + " SYNC");
        MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    }
}
