package io.tidemark.rebuild;

import io.tidemark.clickhouse.ChTable;
import java.util.ArrayList;
import java.util.List;

/** The TTL rules in a table's definition. */
final class Ttl {
    private Ttl() {}

    static boolean isOn(ChTable table) {
        return Token.groups(Token.parse(table.createQuery()), true).anyMatch(group -> Token.has(group, "TTL"));
    }

    /** For each rule that deletes or rolls up rows or values, the expression of the time at which it may. */
    static List<String> deadlines(ChTable table) {
        String definition = Design.tableOf(table.createQuery());
        List<Token> tokens = Token.parse(definition);
        List<List<Token>> rules = new ArrayList<>();
        for (List<Token> column : Token.splitAtCommas(tokens.getFirst().inside())) {
            rules.add(clause(column));
        }
        boolean rollsUp = false;
        for (List<Token> rule : Token.splitAtCommas(clause(tokens))) {
            // The keys and assignments of a GROUP BY have commas too, but no interval.
            if (!rollsUp || rule.stream().anyMatch(token -> token.text().startsWith("toInterval"))) {
                rules.add(rule);
            }
            rollsUp |= Token.has(rule, "GROUP");
        }
        return rules.stream()
                .filter(rule -> !rule.isEmpty() && !Token.has(rule, "TO", "RECOMPRESS"))
                .map(rule -> definition.substring(
                        rule.getFirst().start(),
                        rule.get(Token.find(rule, 0, "DELETE", "WHERE", "GROUP") - 1)
                                .end()))
                .toList();
    }

    static boolean dependsOnlyOn(ChTable table, String column, List<String> deadlines) {
        return deadlines.stream()
                .flatMap(deadline -> Token.groups(Token.parse(deadline), true))
                .flatMap(List::stream)
                .allMatch(token -> token.name().equals(column)
                        || table.column(token.name()).isEmpty());
    }

    private static List<Token> clause(List<Token> tokens) {
        int start = Math.min(Token.find(tokens, 0, "TTL") + 1, tokens.size());
        return tokens.subList(start, Token.find(tokens, start, "SETTINGS", "COMMENT"));
    }
}
