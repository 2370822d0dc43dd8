package io.tidemark.sync;

import io.tidemark.base.Refusal;
import io.tidemark.postgres.Indexes;
import io.tidemark.postgres.PgTable;
import io.tidemark.postgres.Session;
import io.tidemark.transfer.Outbox;
import java.util.List;
import java.util.regex.Pattern;

/** The triggers of a source that fill its outbox, as far as the text of their functions shows. */
final class OutboxTriggers {
    private static final String TRIGGERS = """
            SELECT t.tgname, f.prosrc, t.tgqual IS NULL AND t.tgtype & 4 > 0
            FROM pg_trigger t JOIN pg_proc f ON f.oid = t.tgfoid WHERE t.tgrelid = ?::oid AND t.tgenabled <> 'D'
            """;
    private static final String INSERT = "(?i)insert\\s+into\\s+([^\\s(]+\\.)?\"?%s\"?[\\s(]";
    private static final String LAZY = "[^;]*on\\s+conflict[^;]*do\\s+(nothing|update[^;]*\\bwhere\\b)";

    /** @param onEveryInsert it fires on an INSERT, and has no WHEN */
    private record Trigger(String name, String body, boolean onEveryInsert) {}

    private OutboxTriggers() {}

    /** Without a unique index on the key, an event never meets an older one of its row. */
    static void refuseLazy(Session session, PgTable source, Outbox outbox) {
        for (Trigger trigger : inserting(session, source, outbox, LAZY)) {
            if (Indexes.of(session, outbox.table()).stream()
                    .anyMatch(index -> index.unique() && index.columns().containsAll(outbox.keyNames()))) {
                throw new Refusal("the trigger " + trigger.name()
                        + " leaves an event that is already pending as it is, so a change made while that event is being sent"
                        + " would be lost; use ON CONFLICT DO UPDATE with no WHERE");
            }
        }
    }

    static boolean queueEveryRow(Session session, PgTable source, Outbox outbox) {
        return inserting(session, source, outbox, "").stream().anyMatch(Trigger::onEveryInsert);
    }

    private static List<Trigger> inserting(Session session, PgTable source, Outbox outbox, String rest) {
        Pattern statement =
                Pattern.compile(INSERT.formatted(Pattern.quote(outbox.table().name())) + rest);
        return session
                .list(TRIGGERS, row -> new Trigger(row.getString(1), row.getString(2), row.getBoolean(3)), source.oid())
                .stream()
                .filter(trigger -> statement.matcher(trigger.body()).find())
                .toList();
    }
}
