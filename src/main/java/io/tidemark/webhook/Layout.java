package io.tidemark.webhook;

import com.google.common.hash.Hashing;
import io.tidemark.base.Json;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * The names of an event's values, the key first. Each event carries the id of its layout and the queue keeps the
 * names, so a change of the job's snapshot leaves waiting events readable.
 */
record Layout(int id, List<String> fields) {
    private static final int ID_MASK = (1 << 28) - 1;

    List<String> snapshot() {
        return fields.subList(1, fields.size());
    }

    static Layout of(List<String> fields) {
        int hash = Hashing.sha256()
                .hashString(Json.write(fields), StandardCharsets.UTF_8)
                .asInt();
        return new Layout(hash & ID_MASK, fields);
    }
}
