package io.tidemark.sync;

import io.tidemark.base.Refusal;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.transfer.Outbox;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The triggers of a source that fill its outbox, as far as the text of their functions shows. */
record OutboxTriggers(String outbox, List<Trigger> triggers) {
    private static final String TRIGGERS = """
            SELECT t.tgname, f.prosrc, t.tgqual IS NULL AND t.tgtype & 4 > 0
            FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid WHERE t.tgrelid = ?::oid AND t.tgenabled <> 'D'
            """;
    private static final String INSERT = "(?i)insert\\s+into\\s+([^\\s(]+\\.)?\"?%s\"?[\\s(]";
    private static final String LAZY = "[^;]*on\\s+conflict[^;]*do\\s+(nothing|update[^;]*\\bwhere\\b)";

    /** @param onEveryInsert it fires on an INSERT, and has no WHEN */
    record Trigger(String name, String body, boolean onEveryInsert) {}

    static OutboxTriggers of(Session session, PgTable source, Outbox outbox) {
        return new OutboxTriggers(
                outbox.table().name(),
                session.list(
                        TRIGGERS,
                        row -> new Trigger(row.getString(1), row.getString(2), row.getBoolean(3)),
                        source.oid()));
    }

    void refuseLazy() {
        inserting(LAZY).forEach(trigger -> {
            throw new Refusal("the trigger " + trigger.name()
                    + " leaves an event that is already there as it is, so later changes of its row can be lost;"
                    + " use ON CONFLICT DO UPDATE with no WHERE");
        });
    }

    boolean queueEveryRow() {
        return inserting("").anyMatch(Trigger::onEveryInsert);
    }

    private Stream<Trigger> inserting(String rest) {
        Pattern statement = Pattern.compile(INSERT.formatted(Pattern.quote(outbox)) + rest);
        return triggers.stream()
                .filter(trigger -> statement.matcher(trigger.body()).find());
    }
}
