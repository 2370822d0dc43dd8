package io.tidemark.run;

/**
 * Something that did not fit and was set aside.
 *
 * @param key identifies it within the job, as an operator would read it
 * @param column empty if no one column is the cause
 * @param payload whatever else {@link Job#retry} needs; never shown
 */
public record Reject(String key, String column, String cause, String payload) {}
