package io.tidemark.cli;

import io.tidemark.base.Secrets;
import io.tidemark.base.Setting;
import io.tidemark.postgres.PostgresUrl;
import io.tidemark.redis.RedisStore;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;

/** Turns Tidemark's settings into Quarkus's, before it starts. */
final class Boot {
    private Boot() {}

    static void configure(boolean serving) {
        // PostgreSQL's driver gives each session the process's zone, and no result may depend on where it runs.
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        Locale.setDefault(Locale.US);
        Setting.TOKEN.value().ifPresent(Secrets::register);

        Map<String, String> properties = new HashMap<>();
        properties.putAll(PostgresUrl.dataSource("quarkus.datasource.", PostgresUrl.ledger()));
        properties.putAll(PostgresUrl.dataSource("quarkus.datasource.source.", Setting.POSTGRES_URL));
        properties.putAll(RedisStore.configuration());
        properties.put("quarkus.log.console.json.enabled", String.valueOf(logsJson()));
        properties.put("quarkus.http.host-enabled", String.valueOf(serving));
        if (serving) {
            properties.put("quarkus.http.port", port());
        }
        // In a password, $ begins no reference to another property.
        properties.forEach((name, value) -> System.setProperty(name, value.replace("$", "\\$")));
    }

    static boolean logsJson() {
        return switch (Setting.LOG_FORMAT.value().orElse("text").toLowerCase(Locale.ROOT)) {
            case "text" -> false;
            case "json" -> true;
            default -> throw Setting.LOG_FORMAT.invalid("is not a format");
        };
    }

    static String port() {
        String port = Setting.PORT.value().orElse("8080");
        if (!port.matches("\\d{1,5}") || Integer.parseInt(port) > 65_535) {
            throw Setting.PORT.invalid("is not a port number");
        }
        return port;
    }
}
