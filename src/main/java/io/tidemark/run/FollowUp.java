package io.tidemark.run;

import java.util.Map;

/**
 * A job that is in no job file, such as {@code rebuild:VIEW}.
 *
 * @param keys as the job file would have them, {@code kind} included; stored in the ledger, so never a secret
 */
public record FollowUp(String name, Map<String, Object> keys, Options options) {}
