package io.tidemark.postgres;

import io.tidemark.base.Setting;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Statements on one connection. A statement without arguments is sent as it is, so an operator's SQL, in which
 * {@code ?} may be a JSON operator, is safe there; write values into such a statement with {@link PgSql#literal}.
 */
public record Session(Connection connection) {
    @FunctionalInterface
    public interface RowReader<T extends @Nullable Object> {
        T read(ResultSet row) throws SQLException;
    }

    public <T extends @Nullable Object> List<T> list(String sql, RowReader<T> reader, Object... arguments) {
        try (Statement statement = run(sql, arguments);
                ResultSet rows = statement.getResultSet()) {
            List<T> values = new ArrayList<>();
            while (rows.next()) {
                values.add(reader.read(rows));
            }
            return values;
        } catch (SQLException e) {
            throw PostgresFaults.of(e, Setting.POSTGRES_URL);
        }
    }

    /** The first row; empty if there is none or the reader returns null. */
    public <T> Optional<T> first(String sql, RowReader<@Nullable T> reader, Object... arguments) {
        List<@Nullable T> values = this.<@Nullable T>list(sql, reader, arguments);
        return values.isEmpty() ? Optional.empty() : Optional.ofNullable(values.getFirst());
    }

    /** Returns the number of rows changed. */
    public long execute(String sql, Object... arguments) {
        try (Statement statement = run(sql, arguments)) {
            return Math.max(0, statement.getLargeUpdateCount());
        } catch (SQLException e) {
            throw PostgresFaults.of(e, Setting.POSTGRES_URL);
        }
    }

    /** A statement that fails here is closed with its connection. */
    private Statement run(String sql, Object... arguments) throws SQLException {
        if (arguments.length == 0) {
            Statement plain = connection.createStatement();
            plain.setEscapeProcessing(false);
            plain.execute(sql);
            return plain;
        }
        PreparedStatement prepared = connection.prepareStatement(sql);
        for (int i = 0; i < arguments.length; i++) {
            prepared.setObject(i + 1, arguments[i]);
        }
        prepared.execute();
        return prepared;
    }
}
