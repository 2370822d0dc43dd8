package io.tidemark.copy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.tidemark.testing.Program;
import io.tidemark.testing.Sandbox;
import java.io.IOException;
import java.util.function.Predicate;

/** What status shows of a job's work, read from the ledger, which is much cheaper to poll. */
record Shown(Sandbox box, String job) {
    private static final String ACTIVITY = """
            SELECT coalesce(errand, (SELECT activity FROM tidemark.run WHERE run.job = job.name ORDER BY id DESC LIMIT 1), '{}')
            FROM tidemark.job WHERE name =
            """;

    JsonNode now() throws IOException {
        boolean started = box.pg("SELECT to_regclass('tidemark.job') IS NULL").equals("f");
        return new ObjectMapper().readTree(started ? box.pg(ACTIVITY + "'" + job + "'") : "{}");
    }

    /** Waits until the detail passes, and returns the message that goes with it. */
    String until(Program program, Predicate<JsonNode> detail) {
        String[] message = {""};
        Program.eventually("status shows the build", () -> {
            JsonNode activity = now();
            message[0] = activity.path("message").asText();
            if (!program.isAlive()) {
                throw new AssertionError("it ended without waiting: " + program.out() + program.err());
            }
            return detail.test(activity.path("detail"));
        });
        return message[0];
    }

    /** A reading with counters or with an error: either ends the wait for one. */
    static boolean isReading(JsonNode detail) {
        return detail.path("done").asLong() > 0 || detail.hasNonNull("error");
    }
}
