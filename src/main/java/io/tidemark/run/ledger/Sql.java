package io.tidemark.run.ledger;

import io.quarkus.hibernate.orm.panache.Panache;
import io.tidemark.base.Json;
import java.util.List;
import org.hibernate.query.CommonQueryContract;

/** Plain SQL in the ledger's current transaction, for what entities do badly: upserts, bulk writes and reports. */
final class Sql {
    private Sql() {}

    static <T> List<T> list(Class<T> type, String sql, Object... arguments) {
        return bind(Panache.getSession().createNativeQuery(sql, type), arguments)
                .getResultList();
    }

    /** Names the column's type, about which the driver would otherwise query the catalog on each connection. */
    static List<String> texts(String column, String from, Object... arguments) {
        return bind(
                        Panache.getSession()
                                .createNativeQuery("SELECT " + column + " " + from, String.class)
                                .addScalar(column, String.class),
                        arguments)
                .getResultList();
    }

    /** Each row bound to a record by its column names. */
    static <T> List<T> records(Class<T> type, String sql, Object... arguments) {
        return list(String.class, "SELECT to_json(r)::text FROM (" + sql + ") r", arguments).stream()
                .map(json -> Json.read(json, type))
                .toList();
    }

    static int execute(String sql, Object... arguments) {
        return bind(Panache.getSession().createNativeMutationQuery(sql), arguments)
                .executeUpdate();
    }

    private static <Q extends CommonQueryContract> Q bind(Q query, Object... arguments) {
        for (int i = 0; i < arguments.length; i++) {
            query.setParameter(i + 1, arguments[i]);
        }
        return query;
    }
}
