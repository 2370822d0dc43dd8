package io.tidemark.mongo;

import com.google.common.base.Suppliers;
import com.google.common.net.PercentEscaper;
import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.tidemark.base.Secrets;
import io.tidemark.base.Setting;
import io.tidemark.base.StoreUrl;
import io.tidemark.base.Trust;
import jakarta.inject.Singleton;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.bson.BsonDocument;
import org.bson.BsonInt32;

/** The user's MongoDB. Connects on first use, and throws every error as a {@code Fault}. */
@Singleton
public class Mongo {
    private final Supplier<StoreUrl> url =
            Suppliers.memoize(() -> StoreUrl.of(Setting.MONGODB_URL, "mongodb", "mongodb+srv"));
    private final Supplier<MongoClient> client = Suppliers.memoize(this::connect);

    public <T> T call(Function<MongoClient, T> use) {
        try {
            return use.apply(client());
        } catch (MongoException e) {
            throw MongoFaults.of(e);
        }
    }

    public void ping() {
        call(mongo -> mongo.getDatabase("admin").runCommand(new BsonDocument("ping", new BsonInt32(1))));
    }

    MongoClient client() {
        return client.get();
    }

    private MongoClient connect() {
        return MongoClients.create(settings(url.get()));
    }

    /** Options in the URL win over these defaults. */
    static MongoClientSettings settings(StoreUrl server) {
        return MongoClientSettings.builder()
                .applicationName("tidemark")
                // What a majority holds cannot be rolled back after we have copied it.
                .readConcern(ReadConcern.MAJORITY)
                .applyToClusterSettings(cluster -> cluster.serverSelectionTimeout(5, TimeUnit.SECONDS))
                .applyToSocketSettings(
                        socket -> socket.connectTimeout(5, TimeUnit.SECONDS).readTimeout(2, TimeUnit.MINUTES))
                .applyToSslSettings(tls -> Trust.withCaFile().ifPresent(tls::context))
                .applyConnectionString(connectionString(server))
                .build();
    }

    /** The driver insists on an escaped login, which people do not type. */
    private static ConnectionString connectionString(StoreUrl server) {
        PercentEscaper escaper = new PercentEscaper("", false);
        String password = server.password().isEmpty() ? "" : ":" + Secrets.register(escaper.escape(server.password()));
        String login = server.user().isEmpty() ? "" : escaper.escape(server.user()) + password + "@";
        try {
            return new ConnectionString(
                    server.scheme() + "://" + login + server.hosts() + "/" + server.path() + "?" + server.query());
        } catch (IllegalArgumentException e) {
            throw Setting.MONGODB_URL.invalid(
                    "is refused by the driver: " + Secrets.hide(String.valueOf(e.getMessage())));
        }
    }
}
