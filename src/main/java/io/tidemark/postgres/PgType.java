package io.tidemark.postgres;

import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;
import org.postgresql.jdbc.PgResultSet;

/**
 * The type of a column or expression, seen through any domain.
 *
 * @param sql its name for a cast, without a length
 * @param precision of a numeric, or of the numerics in an array; 0 if it declares none
 * @param scale its decimal places, or a timestamp's
 * @param element what an array holds
 */
public record PgType(
        Form form,
        String sql,
        int precision,
        int scale,
        @Nullable PgType element) {
    /** How a value looks in {@code COPY BINARY}. Money and other types are read through a cast. */
    public enum Form {
        BOOLEAN,
        INT2,
        INT4,
        INT8,
        OID,
        FLOAT4,
        FLOAT8,
        NUMERIC,
        MONEY,
        TEXT,
        BYTES,
        UUID,
        DATE,
        TIMESTAMP,
        ARRAY,
        OTHER
    }

    private static final String CATALOG = """
            SELECT format_type(oid, -1), typbasetype, CASE WHEN typinput = 'array_in'::regproc THEN typelem ELSE 0 END
            FROM pg_type WHERE oid = ?::oid
            """;

    private record Entry(String sql, long base, long element) {}

    /** The types of a query's columns. The query is planned and not run. */
    public static List<PgType> ofQuery(Session session, String select) throws SQLException {
        try (Statement statement = session.connection().createStatement()) {
            statement.setEscapeProcessing(false);
            PgResultSet result = statement.executeQuery(select + " LIMIT 0").unwrap(PgResultSet.class);
            ResultSetMetaData columns = result.getMetaData();
            List<PgType> types = new ArrayList<>();
            Map<Long, Entry> catalog = new HashMap<>();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                long oid = Integer.toUnsignedLong(result.getColumnOID(i));
                types.add(of(session, catalog, oid, columns.getPrecision(i), columns.getScale(i)));
            }
            return types;
        }
    }

    private static PgType of(Session session, Map<Long, Entry> catalog, long oid, int precision, int scale) {
        Entry entry = catalog.computeIfAbsent(
                oid,
                _ -> session.first(CATALOG, row -> new Entry(row.getString(1), row.getLong(2), row.getLong(3)), oid)
                        .orElseThrow());
        if (entry.base() != 0) {
            return of(session, catalog, entry.base(), 0, 0);
        }
        return entry.element() == 0
                ? new PgType(formOf((int) oid), entry.sql(), precision, scale, null)
                : new PgType(Form.ARRAY, entry.sql(), 0, 0, of(session, catalog, entry.element(), precision, scale));
    }

    private static Form formOf(int oid) {
        return switch (oid) {
            case Oid.BOOL -> Form.BOOLEAN;
            case Oid.INT2 -> Form.INT2;
            case Oid.INT4 -> Form.INT4;
            case Oid.INT8 -> Form.INT8;
            case Oid.OID -> Form.OID;
            case Oid.FLOAT4 -> Form.FLOAT4;
            case Oid.FLOAT8 -> Form.FLOAT8;
            case Oid.NUMERIC -> Form.NUMERIC;
            case Oid.MONEY -> Form.MONEY;
            case Oid.TEXT, Oid.VARCHAR, Oid.BPCHAR -> Form.TEXT;
            case Oid.BYTEA -> Form.BYTES;
            case Oid.UUID -> Form.UUID;
            case Oid.DATE -> Form.DATE;
            case Oid.TIMESTAMP, Oid.TIMESTAMPTZ -> Form.TIMESTAMP;
            default -> Form.OTHER;
        };
    }

    public boolean isInteger() {
        return form == Form.INT2 || form == Form.INT4 || form == Form.INT8 || form == Form.OID;
    }
}
