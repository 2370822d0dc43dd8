package io.tidemark.run;

import java.util.List;
import java.util.SequencedMap;

/**
 * What a job would do.
 *
 * @param facts such as source, target and size
 * @param sql the statements that it would run
 * @param risks each a sentence, followed by the statement that removes the risk where there is one
 */
public record Plan(SequencedMap<String, String> facts, List<String> sql, List<String> risks) {}
