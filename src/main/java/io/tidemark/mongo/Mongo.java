package io.tidemark.mongo;

import com.google.common.base.Suppliers;
import com.google.common.net.PercentEscaper;
import com.mongodb.ConnectionString;
import com.mongodb.MongoClientSettings;
import com.mongodb.MongoException;
import com.mongodb.ReadConcern;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import com.mongodb.connection.ServerDescription;
import io.tidemark.base.Secrets;
import io.tidemark.base.Setting;
import io.tidemark.base.Store;
import io.tidemark.base.StoreUrl;
import io.tidemark.base.Trust;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.bson.BsonBoolean;
import org.bson.BsonDocument;
import org.bson.BsonInt32;

/** The user's MongoDB. Connects on first use, and throws every error as a {@code Fault}. */
@Singleton
public class Mongo implements Store {
    private final Supplier<StoreUrl> url =
            Suppliers.memoize(() -> StoreUrl.of(Setting.MONGODB_URL, "mongodb", "mongodb+srv"));
    private final Supplier<MongoClient> client = Suppliers.memoize(this::connect);

    public <T> T call(Function<MongoClient, T> use) {
        try {
            return use.apply(client.get());
        } catch (MongoException e) {
            throw MongoFaults.of(e);
        }
    }

    @Override
    public String name() {
        return "mongodb";
    }

    @Override
    public Setting setting() {
        return Setting.MONGODB_URL;
    }

    @Override
    public void ping() {
        hello();
    }

    /** A time, by the server's clock, that reads from now on are no older than. On a secondary, its last write's. */
    public Instant snapshotTime() {
        BsonDocument hello = hello();
        return hello.getBoolean("secondary", BsonBoolean.FALSE).getValue()
                ? time(hello.getDocument("lastWrite"), "lastWriteDate")
                : time(hello, "localTime");
    }

    /** How far the majority of a replica set is behind. Zero on any other server. */
    public Duration majorityLag() {
        BsonDocument writes = hello().getDocument("lastWrite", new BsonDocument());
        return writes.containsKey("majorityWriteDate")
                ? Duration.between(time(writes, "majorityWriteDate"), time(writes, "lastWriteDate"))
                : Duration.ZERO;
    }

    /** To the nearest server, as the driver has measured it. */
    Duration roundTrip() {
        return Duration.ofNanos(client.get().getClusterDescription().getServerDescriptions().stream()
                .filter(ServerDescription::isOk)
                .mapToLong(ServerDescription::getRoundTripTimeNanos)
                .min()
                .orElse(0));
    }

    /** The first collections of the database that the URL names, or else of every database of the user's. */
    public List<SourceCollection> collections(int limit) {
        return call(mongo -> {
            List<String> databases = url.get().path().isEmpty()
                    ? mongo.listDatabaseNames().into(new ArrayList<>())
                    : List.of(url.get().path());
            return databases.stream()
                    .filter(database -> !database.matches("admin|config|local"))
                    .flatMap(
                            database -> mongo.getDatabase(database).listCollectionNames().into(new TreeSet<>()).stream()
                                    .filter(name -> !name.startsWith("system."))
                                    .map(name -> new SourceCollection(this, database, name)))
                    .limit(limit)
                    .toList();
        });
    }

    private BsonDocument hello() {
        return call(mongo -> {
            MongoDatabase admin = mongo.getDatabase("admin");
            return admin.runCommand(
                    new BsonDocument("hello", new BsonInt32(1)), admin.getReadPreference(), BsonDocument.class);
        });
    }

    private static Instant time(BsonDocument document, String field) {
        return Instant.ofEpochMilli(document.getDateTime(field).getValue());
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
                .applyToClusterSettings(cluster -> cluster.serverSelectionTimeout(10, TimeUnit.SECONDS))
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
