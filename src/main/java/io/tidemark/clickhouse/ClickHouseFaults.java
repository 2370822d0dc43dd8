package io.tidemark.clickhouse;

import com.clickhouse.client.api.ServerException;
import com.google.common.base.Throwables;
import io.tidemark.base.Fault;
import io.tidemark.base.Fault.Nature;
import java.util.regex.Pattern;

/** Sorts the client's errors into those worth a retry and the rest. */
final class ClickHouseFaults {
    private static final Pattern NOISE =
            Pattern.compile("^Code: \\d+\\. |DB::\\w*Exception: | \\(version .*| \\(queryId.*");
    private static final int LONGEST_MESSAGE = 500;

    private ClickHouseFaults() {}

    static Fault of(Exception failure, String hosts) {
        for (Throwable cause : Throwables.getCausalChain(failure)) {
            if (cause instanceof ServerException server) {
                String message = NOISE.matcher(
                                String.valueOf(server.getMessage()).replace('\n', ' '))
                        .replaceAll("");
                return new Fault(
                        natureOf(server),
                        String.valueOf(server.getCode()),
                        "ClickHouse: " + message.substring(0, Math.min(message.length(), LONGEST_MESSAGE)),
                        failure);
            }
        }
        return new Fault(
                Nature.PASSING,
                "",
                "ClickHouse at " + hosts + " (TIDEMARK_CLICKHOUSE_URL): "
                        + Throwables.getRootCause(failure).getMessage(),
                failure);
    }

    private static Nature natureOf(ServerException error) {
        return switch (error.getCode()) {
            case 159, 241 -> Nature.TOO_BIG; // out of time, out of memory
            case 164, 192, 193, 194, 195, 497, 516 -> Nature.DENIED;
            // A stream cut short, too many queries or parts, an id still running, a kill, a replica or Keeper away.
            case 3, 32, 33, 202, 209, 210, 216, 225, 236, 242, 252, 285, 286, 289, 319, 394, 425, 473, 999 ->
                Nature.PASSING;
            case ServerException.CODE_UNKNOWN ->
                error.getTransportProtocolCode() >= 500 ? Nature.PASSING : Nature.LASTING;
            default -> Nature.LASTING;
        };
    }
}
