package io.tidemark.postgres;

import com.google.common.base.Preconditions;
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
public final class Session {
    @FunctionalInterface
    public interface RowReader<T extends @Nullable Object> {
        T read(ResultSet row) throws SQLException;
    }

    private final Connection connection;
    private final List<String> deferred = new ArrayList<>();
    private boolean committing;
    private boolean committed;

    public Session(Connection connection) {
        this.connection = connection;
    }

    /** Saves round trips: these statements go ahead of the next, and their results are dropped. One in each text. */
    public void defer(String... statements) {
        deferred.addAll(List.of(statements));
    }

    /** Saves a round trip: the next statement is the last of its transaction, and takes the COMMIT with it. */
    public Session committing() {
        committing = true;
        return this;
    }

    /** For what only the driver can do. What was deferred has run. */
    public Connection connection() {
        if (!deferred.isEmpty()) {
            execute(deferred.removeLast());
        }
        return connection;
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

    private Statement run(String sql, Object... arguments) throws SQLException {
        Preconditions.checkState(!committed, "the transaction has ended");
        int skipped = deferred.size();
        deferred.add(sql);
        if (committing) {
            deferred.add("COMMIT");
            committed = true;
        }
        // The line break ends any comment.
        String all = skipped == 0 && !committing ? sql : String.join("\n;", deferred);
        deferred.clear();
        Statement statement = send(all, arguments);
        for (int i = 0; i < skipped; i++) {
            statement.getMoreResults();
        }
        return statement;
    }

    /** A statement that fails here is closed with its connection. */
    private Statement send(String sql, Object... arguments) throws SQLException {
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
