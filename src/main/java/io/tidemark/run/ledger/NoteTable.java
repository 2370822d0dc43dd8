package io.tidemark.run.ledger;

import java.util.List;

/** The table of notes. Every method runs in the caller's ledger transaction. */
public final class NoteTable {
    /** The value is JSON. */
    public record Note(String job, String value) {}

    private NoteTable() {}

    public static List<Note> named(String name) {
        return Sql.records(Note.class, "SELECT job, value FROM tidemark.note WHERE name = ?1 ORDER BY job", name);
    }

    public static List<String> find(String job, String name) {
        return values("job = ?1 AND name = ?2", job, name);
    }

    public static List<String> startingWith(String prefix) {
        return values("starts_with(name, ?1)", prefix);
    }

    private static List<String> values(String condition, Object... arguments) {
        return Sql.texts("value", "FROM tidemark.note WHERE " + condition, arguments);
    }

    public static void remove(String job, String name) {
        Sql.execute("DELETE FROM tidemark.note WHERE job = ?1 AND name = ?2", job, name);
    }

    public static void put(String job, String name, String json) {
        Sql.execute("""
                INSERT INTO tidemark.note (job, name, value) VALUES (?1, ?2, ?3)
                ON CONFLICT (name, job) DO UPDATE SET value = excluded.value
                """, job, name, json);
    }
}
