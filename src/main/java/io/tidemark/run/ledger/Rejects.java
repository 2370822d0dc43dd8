package io.tidemark.run.ledger;

import io.tidemark.base.Secrets;
import io.tidemark.run.Reject;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;

/** The table of rejects. Every method runs in the caller's ledger transaction. */
public final class Rejects {
    /** An open reject, as an operator sees it. */
    public record Listed(long id, String key, String column, String cause, Instant rejected) {}

    /** An open reject, as its job needs it back. */
    public record Stored(long id, Reject reject) {}

    private static final String SET_ASIDE = """
            WITH stored AS (INSERT INTO tidemark.reject (job, key, column_name, cause, payload)
            SELECT ?1, * FROM unnest(CAST(?2 AS text[]), CAST(?3 AS text[]), CAST(?4 AS text[]), CAST(?5 AS text[]))
            ON CONFLICT (job, md5(key)) WHERE waived IS NULL DO UPDATE
            SET column_name = excluded.column_name, cause = excluded.cause, payload = excluded.payload, rejected = now()
            RETURNING xmax = 0 AS is_new)
            SELECT count(*) FROM stored WHERE is_new
            """;
    private static final String RESOLVE = """
            DELETE FROM tidemark.reject
            WHERE job = ?1 AND waived IS NULL AND md5(key) = ANY (ARRAY(SELECT md5(k) FROM unnest(CAST(?2 AS text[])) k))
            """;
    private static final String OPEN = "FROM tidemark.reject WHERE job = ?1 AND waived IS NULL";

    private Rejects() {}

    public static List<Listed> list(String job, int limit) {
        return Sql.records(
                Listed.class,
                "SELECT id, key, column_name AS column, cause, rejected " + OPEN + " ORDER BY id LIMIT ?2",
                job,
                limit);
    }

    public static List<Reject> waived(String job, List<String> keys) {
        return Sql.records(
                Reject.class,
                "SELECT key, column_name AS column, cause, payload FROM tidemark.reject"
                        + " WHERE job = ?1 AND waived IS NOT NULL AND key = ANY (CAST(?2 AS text[]))",
                job,
                texts(keys, key -> key));
    }

    public static long lastId(String job) {
        return Sql.list(Long.class, "SELECT coalesce(max(id), 0) " + OPEN, job).getFirst();
    }

    public static List<Stored> page(String job, long afterId, long lastId) {
        return Sql.records(
                Stored.class,
                "SELECT id, json_build_object('key', key, 'column', column_name, 'cause', cause, 'payload', payload) AS reject "
                        + OPEN + " AND id > ?2 AND id <= ?3 ORDER BY id LIMIT 500",
                job,
                afterId,
                lastId);
    }

    /** Accepts the loss of all that are open, and returns their number. */
    public static int waive(JobRow job) {
        job.rejects = 0;
        return Sql.execute("UPDATE tidemark.reject SET waived = now() WHERE job = ?1 AND waived IS NULL", job.name);
    }

    /** For a run that starts over, and will meet again those that still do not fit. */
    public static void clear(JobRow job) {
        job.rejects = 0;
        Sql.execute("DELETE " + OPEN, job.name);
    }

    static void change(JobRow job, Collection<Reject> rejects, Collection<String> resolvedKeys) {
        if (job.rejects > 0 && !resolvedKeys.isEmpty()) {
            job.rejects -= Sql.execute(RESOLVE, job.name, texts(resolvedKeys, key -> key));
        }
        if (!rejects.isEmpty()) {
            job.rejects += Sql.list(
                            Long.class,
                            SET_ASIDE,
                            job.name,
                            texts(rejects, Reject::key),
                            texts(rejects, Reject::column),
                            texts(rejects, reject -> Secrets.hide(reject.cause())),
                            texts(rejects, Reject::payload))
                    .getFirst();
        }
    }

    /** PostgreSQL's text cannot hold a zero byte. */
    private static <T> String[] texts(Collection<T> values, Function<T, String> text) {
        return values.stream()
                .map(value -> text.apply(value).replace("\0", "\\0"))
                .toArray(String[]::new);
    }
}
