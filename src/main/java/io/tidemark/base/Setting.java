package io.tidemark.base;

import java.util.Optional;

/** The environment variables that configure Tidemark. */
public enum Setting {
    POSTGRES_URL("postgres://user:password@host:5432/database"),
    LEDGER_URL("postgres://user:password@host:5432/database"),
    REDIS_URL("redis://:password@host:6379"),
    CLICKHOUSE_URL("http://user:password@host:8123/database"),
    MONGODB_URL("mongodb://user:password@host:27017"),
    JOBS("tidemark.yaml"),
    PORT("8080"),
    TOKEN("a long random text"),
    LOG_FORMAT("text or json"),
    CA_FILE("a PEM file of certificates");

    private final String example;

    Setting(String example) {
        this.example = example;
    }

    public String variable() {
        return "TIDEMARK_" + name();
    }

    /** Empty if unset or blank. */
    public Optional<String> value() {
        return Optional.ofNullable(System.getenv(variable())).map(String::strip).filter(text -> !text.isEmpty());
    }

    public String required() {
        return value().orElseThrow(() -> invalid("is not set"));
    }

    /** The problem must not quote the value, which may hold a password. */
    public Refusal invalid(String problem) {
        return new Refusal(variable() + " " + problem + "; expected: " + example);
    }
}
