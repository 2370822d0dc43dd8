package io.tidemark.run;

import java.util.List;

/** A line of summary and a table, for a command to print. */
public record Report(String summary, List<String> columns, List<List<String>> rows) {}
