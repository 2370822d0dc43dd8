package io.tidemark.postgres;

import com.google.common.base.Throwables;
import io.tidemark.base.Fault;
import io.tidemark.base.Fault.Nature;
import io.tidemark.base.Setting;
import java.sql.SQLException;
import java.util.Objects;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Sorts the driver's errors into those worth a retry and the rest. */
public final class PostgresFaults {
    private PostgresFaults() {}

    public static Fault of(SQLException failure, Setting server) {
        SQLException error = Throwables.getCausalChain(failure).stream()
                .filter(PSQLException.class::isInstance)
                .map(SQLException.class::cast)
                .findFirst()
                .orElse(failure);
        // The pool's own errors, such as a wait that timed out, have no state.
        String state = Objects.requireNonNullElse(error.getSQLState(), "08000");
        ServerErrorMessage report = error instanceof PSQLException driver ? driver.getServerErrorMessage() : null;
        String message = String.valueOf(report == null ? error.getMessage() : report.getMessage());
        Nature nature = natureOf(state);
        String where = state.startsWith("08") || state.startsWith("28") || state.equals("3D000")
                ? " at " + PostgresUrl.parse(server).hosts() + " (" + server.variable() + ")"
                : "";
        return new Fault(
                nature,
                state,
                "PostgreSQL" + where + ": " + message.lines().findFirst().orElse(""),
                failure);
    }

    private static Nature natureOf(String state) {
        return switch (state) {
            case "57014" -> Nature.TOO_BIG; // statement timeout
            case "08004", "3D000", "42501" -> Nature.DENIED; // no password, no such database, no privilege
            case "55P03", "25P03", "25006" -> Nature.PASSING; // lock or idle timeout; read-only, as in a failover
            default ->
                switch (state.substring(0, 2)) {
                    case "08", "40", "53", "57" -> Nature.PASSING; // connection, conflict, resources, shutdown
                    case "28" -> Nature.DENIED;
                    default -> Nature.LASTING;
                };
        };
    }
}
