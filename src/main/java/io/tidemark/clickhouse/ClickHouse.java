package io.tidemark.clickhouse;

import com.clickhouse.client.api.Client;
import com.clickhouse.client.api.ClientFaultCause;
import com.clickhouse.client.api.CompressionMethod;
import com.clickhouse.client.api.insert.InsertSettings;
import com.clickhouse.client.api.query.QueryResponse;
import com.clickhouse.client.api.query.QuerySettings;
import com.clickhouse.data.ClickHouseFormat;
import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Suppliers;
import io.tidemark.base.Fault;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.base.Setting;
import io.tidemark.base.Store;
import io.tidemark.base.StoreUrl;
import io.tidemark.base.Trust;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;

/** The user's ClickHouse. Connects on first use, never re-sends a statement, and throws every error as a {@code Fault}. */
@Singleton
public class ClickHouse implements Store {
    @FunctionalInterface
    public interface Body {
        void writeTo(OutputStream out) throws IOException;
    }

    @FunctionalInterface
    public interface Reader<T> {
        T read(InputStream in) throws IOException;
    }

    private final Supplier<StoreUrl> url =
            Suppliers.memoize(() -> StoreUrl.of(Setting.CLICKHOUSE_URL, "http", "https"));
    private final Supplier<Client> client = Suppliers.memoize(this::connect);
    private final Supplier<Set<String>> aggregates = Suppliers.memoizeWithExpiration(
            () -> Set.copyOf(texts("SELECT DISTINCT lower(name) FROM system.functions WHERE is_aggregate")),
            Duration.ofMinutes(1));

    /** The database of the URL, in which unqualified names are looked up. */
    public String database() {
        return url.get().path().isEmpty()
                ? "default"
                : StoreUrl.decode(url.get().path());
    }

    public TableName table(String sqlName) {
        return TableName.parse(sqlName, database());
    }

    /** The names of the server's aggregate functions, in lower case. */
    public Set<String> aggregates() {
        return aggregates.get();
    }

    /** Returns the rows written, those of views included. */
    public long execute(Statement statement) {
        return call(() -> {
            try (QueryResponse response = send(statement.with("wait_end_of_query", 1), ClickHouseFormat.TabSeparated)) {
                response.getInputStream().transferTo(OutputStream.nullOutputStream());
                return response.getWrittenRows();
            }
        });
    }

    public long execute(String sql) {
        return execute(Statement.of(sql));
    }

    /** A small result, each row bound to a record by its snake_case column names, or to {@code JsonNode}. */
    public <T> List<T> list(Statement statement, Class<T> row) {
        return stream(
                statement.with("wait_end_of_query", 1),
                ClickHouseFormat.JSONEachRow,
                in -> Json.MAPPER.readerFor(row).<T>readValues(in).readAll());
    }

    public <T> List<T> list(String sql, Class<T> row) {
        return list(Statement.of(sql), row);
    }

    /** The first column of each row, as text. */
    public List<String> texts(String sql) {
        return list(sql, JsonNode.class).stream()
                .map(row -> row.elements().next().asText())
                .toList();
    }

    /** The one value of a query that returns a whole number. */
    public long number(String sql) {
        return Long.parseLong(texts(sql).getFirst());
    }

    /** A large result. If the server fails after its first bytes, reading fails: the result is never just cut short. */
    public <T> T stream(Statement statement, ClickHouseFormat format, Reader<T> reader) {
        return call(() -> {
            try (QueryResponse response = send(statement, format)) {
                return reader.read(response.getInputStream());
            }
        });
    }

    /**
     * Sends rows. The statement's SQL is what stands between {@code INSERT INTO} and {@code FORMAT}: a table, its
     * columns and perhaps a {@code SELECT} from {@code input()}.
     */
    public void insert(Statement into, ClickHouseFormat format, Body body) {
        InsertSettings settings = new InsertSettings().setQueryId(into.id()).serverSetting("wait_end_of_query", "1");
        into.settings().forEach(settings::serverSetting);
        settings.setNetworkTimeout(into.timeout().toMillis(), ChronoUnit.MILLIS);
        call(() -> {
            client.get()
                    .insert(
                            into.sql(),
                            out -> {
                                try (out) {
                                    body.writeTo(out);
                                }
                            },
                            format,
                            settings)
                    .get()
                    .close();
            return true;
        });
    }

    /** Ends the statements whose ids start so, and returns once they are gone: a dead worker's statement runs on. */
    public void end(String idPrefix) {
        String ours = "startsWith(query_id, " + ChSql.literal(idPrefix) + ")";
        while (number("SELECT count() FROM system.processes WHERE " + ours) > 0) {
            execute("KILL QUERY WHERE " + ours + " SYNC");
        }
    }

    @Override
    public String name() {
        return "clickhouse";
    }

    @Override
    public Setting setting() {
        return Setting.CLICKHOUSE_URL;
    }

    @Override
    public void ping() {
        execute("SELECT 1");
    }

    private QueryResponse send(Statement statement, ClickHouseFormat format) throws Exception {
        QuerySettings settings = new QuerySettings().setQueryId(statement.id()).setFormat(format);
        statement.settings().forEach(settings::serverSetting);
        settings.setNetworkTimeout(statement.timeout().toMillis(), ChronoUnit.MILLIS);
        return client.get().query(statement.sql(), settings).get();
    }

    private <T> T call(Callable<T> request) {
        try {
            return request.call();
        } catch (Refusal | Fault e) {
            throw e;
        } catch (Exception e) {
            throw ClickHouseFaults.of(e, url.get().hosts());
        }
    }

    private Client connect() {
        StoreUrl server = url.get();
        boolean secure = server.scheme().equals("https");
        String port = server.hosts().matches(".*:\\d+") ? "" : secure ? ":8443" : ":8123";
        // On one machine, compression costs both sides more than it saves.
        boolean compress = secure || !server.hosts().matches("(localhost|127\\.[\\d.]+|\\[::1])(:\\d+)?");
        Client.Builder builder = new Client.Builder()
                .addEndpoint(server.scheme() + "://" + server.hosts() + port)
                .setUsername(server.user().isEmpty() ? "default" : server.user())
                .setPassword(server.password())
                .setDefaultDatabase(database())
                .setClientName("tidemark")
                .setMaxRetries(0)
                .retryOnFailures(ClientFaultCause.None)
                .setMaxConnections(128)
                .setConnectTimeout(5, ChronoUnit.SECONDS)
                .setSocketTimeout(2, ChronoUnit.MINUTES)
                .setKeepAliveTimeout(2, ChronoUnit.SECONDS)
                .setSocketTcpNodelay(true)
                .compressionMethod(CompressionMethod.LZ4)
                .compressClientRequest(compress)
                .disableNativeCompression(!compress)
                // Replies are small, and the server picks their codec: from 26.9 on, one that needs a native library.
                .compressServerResponse(false)
                .serverSetting("async_insert", "0");
        if (secure) {
            Trust.withCaFile().ifPresent(builder::setSSLContext);
        }
        return builder.build();
    }
}
