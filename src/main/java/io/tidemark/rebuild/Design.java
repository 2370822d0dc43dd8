package io.tidemark.rebuild;

import java.util.List;
import java.util.Optional;

/**
 * What a view is, as ClickHouse formats it.
 *
 * @param table the CREATE TABLE statement of its target, from after the table's name
 */
record Design(String select, String table) {
    /** The parts that a run is to replace, as the operator wrote them. */
    record Change(Optional<String> select, Optional<String> table) {
        static final Change NONE = new Change(Optional.empty(), Optional.empty());
    }

    Change asChange() {
        return new Change(Optional.of(select), Optional.of(table));
    }

    static String tableOf(String createTable) {
        List<Token> tokens = Token.parse(createTable);
        int body = Token.find(tokens, 0, "(");
        return body < tokens.size() ? createTable.substring(tokens.get(body).start()) : "";
    }
}
