package io.tidemark.sync;

import io.tidemark.postgres.CopyRow;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The very versions of some rows of a table. There may be many, so it keeps no object for each. */
final class Receipt {
    /** What {@link #add} reads. The file changes when a table is rewritten and its rows get other places. */
    static final List<String> COLUMNS = List.of("tableoid", "pg_relation_filenode(tableoid)", "ctid", "xmin");

    /** The versions in one table or partition. */
    static final class Part {
        private final String table;
        private final StringBuilder places = new StringBuilder();
        private final Set<Integer> writers = new HashSet<>();
        private int rows;

        private Part(int oid, int file) {
            table = "tableoid = %1$s::oid AND pg_relation_filenode(%1$s::oid) = %2$s::oid"
                    .formatted(Integer.toUnsignedString(oid), Integer.toUnsignedString(file));
        }

        int rows() {
            return rows;
        }

        /** Holds for the rows of this table or partition. */
        String table() {
            return table;
        }

        /** Holds for these versions. The subquery keeps the planner from weighing each place. */
        String versions() {
            return table + " AND ctid = ANY ((SELECT '{" + places + "}'::tid[])::tid[]) AND xmin = ANY ('{"
                    + writers.stream().map(Integer::toUnsignedString).collect(Collectors.joining(",")) + "}'::xid[])";
        }
    }

    private final Map<Integer, Part> parts = new HashMap<>();

    void add(CopyRow row) {
        int oid = integer(row);
        int file = integer(row);
        Part part = parts.computeIfAbsent(oid, _ -> new Part(oid, file));
        row.length();
        part.places
                .append(part.rows++ == 0 ? "\"(" : ",\"(")
                .append(Integer.toUnsignedLong(row.int32()))
                .append(',')
                .append(Short.toUnsignedInt(row.int16()))
                .append(")\"");
        part.writers.add(integer(row));
    }

    Collection<Part> parts() {
        return parts.values();
    }

    private static int integer(CopyRow row) {
        row.length();
        return row.int32();
    }
}
