package io.tidemark.mongo;

import com.google.common.base.Ascii;
import com.google.common.base.Throwables;
import com.mongodb.MongoCommandException;
import com.mongodb.MongoException;
import com.mongodb.MongoSecurityException;
import com.mongodb.MongoServerException;
import io.tidemark.base.Fault;
import io.tidemark.base.Fault.Nature;
import java.util.regex.Pattern;

/** Sorts the driver's errors into those worth a retry and the rest. */
final class MongoFaults {
    /** The driver describes the whole cluster, and only at the end what went wrong. */
    private static final Pattern NO_SERVER = Pattern.compile(
            "(?s)^Timed out .*address=([^,]+), .*(?:caused by |exception=)\\{(?:[\\w.]+: )?([^{}]*)}.*");

    private static final int LONGEST_MESSAGE = 400;

    private MongoFaults() {}

    static Fault of(MongoException failure) {
        if (failure instanceof MongoSecurityException) {
            return new Fault(Nature.DENIED, "", "MongoDB refused the login of TIDEMARK_MONGODB_URL", failure);
        }
        if (failure instanceof MongoServerException) {
            String message = failure instanceof MongoCommandException command
                    ? command.getErrorMessage()
                    : String.valueOf(failure.getMessage());
            return new Fault(
                    natureOf(failure.getCode()),
                    String.valueOf(failure.getCode()),
                    "MongoDB: " + cut(message),
                    failure);
        }
        String cause = String.valueOf(Throwables.getRootCause(failure).getMessage());
        return new Fault(
                Nature.PASSING,
                "",
                "MongoDB (TIDEMARK_MONGODB_URL): "
                        + cut(NO_SERVER.matcher(cause).replaceFirst("no server answers: $1: $2")),
                failure);
    }

    private static String cut(String message) {
        // A refusal goes on to quote the whole command.
        return Ascii.truncate(
                message.replaceFirst("(?s)(to execute command \\{ \\w+).*", "$1 }"), LONGEST_MESSAGE, "...");
    }

    private static Nature natureOf(int code) {
        return switch (code) {
            case 13, 18, 8000 -> Nature.DENIED;
            // A host away, an election or shutdown, a cursor that was lost or killed, a timeout, overload, bad luck in
            // $sample.
            case 6,
                    7,
                    43,
                    50,
                    64,
                    89,
                    91,
                    133,
                    134,
                    175,
                    189,
                    202,
                    237,
                    262,
                    462,
                    9001,
                    10107,
                    11600,
                    11602,
                    13388,
                    13435,
                    13436,
                    28799 -> Nature.PASSING;
            default -> Nature.LASTING;
        };
    }
}
