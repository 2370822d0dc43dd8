package io.tidemark.postgres;

import io.tidemark.base.Secrets;
import io.tidemark.base.Setting;
import io.tidemark.base.StoreUrl;
import java.util.LinkedHashMap;
import java.util.Map;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Turns the URL settings into the configuration of the two Quarkus data sources. */
public final class PostgresUrl {
    private PostgresUrl() {}

    /** The setting that names the ledger's database. */
    public static Setting ledger() {
        return Setting.LEDGER_URL.value().isPresent() ? Setting.LEDGER_URL : Setting.POSTGRES_URL;
    }

    /** Properties below {@code prefix}, such as {@code quarkus.datasource.}; none if the setting is unset. */
    public static Map<String, String> dataSource(String prefix, Setting setting) {
        Map<String, String> properties = new LinkedHashMap<>();
        if (setting.value().isEmpty()) {
            return properties;
        }
        StoreUrl url = parse(setting);
        String driver = prefix + "jdbc.additional-jdbc-properties.";
        properties.put(prefix + "jdbc.url", "jdbc:postgresql://" + url.hosts() + "/" + url.path());
        properties.put(prefix + "username", url.user());
        properties.put(prefix + "password", url.password());
        Setting.CA_FILE.value().ifPresent(file -> properties.put(driver + "sslrootcert", file));
        for (String parameter : url.query().split("&", -1)) {
            String[] pair = parameter.split("=", 2);
            String value = pair.length == 2 ? StoreUrl.decode(pair[1]) : "true";
            switch (pair[0]) {
                case "" -> {}
                case "user" -> properties.put(prefix + "username", value);
                case "password" -> properties.put(prefix + "password", Secrets.register(value));
                default -> properties.put(driver + pair[0], value);
            }
        }
        // libpq's word for the public roots, which this driver would take for a file's name.
        if (properties.remove(driver + "sslrootcert", "system")) {
            properties.put(driver + "sslmode", "verify-full");
            properties.put(driver + "sslfactory", DefaultJavaSSLFactory.class.getName());
        }
        properties.values().removeIf(String::isEmpty);
        return properties;
    }

    static StoreUrl parse(Setting setting) {
        return StoreUrl.of(setting, "postgres", "postgresql", "jdbc:postgresql");
    }
}
