package io.tidemark.rebuild;

import io.tidemark.clickhouse.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A node in the tree of a statement that ClickHouse has formatted, so that it has no comments, its keywords are in
 * capitals and its aliases follow {@code AS}.
 *
 * @param text a word, a quoted name, a literal, a sign, or the opening bracket of a group
 * @param inside what a group holds
 */
record Token(String text, int start, int end, List<Token> inside) {
    private static final Pattern LEXEME =
            Pattern.compile("'(?:[^'\\\\]++|\\\\.)*+'|`(?:[^`\\\\]++|\\\\.)*+`|[\\w$]++|\\S", Pattern.DOTALL);

    static List<Token> parse(String sql) {
        return group(LEXEME.matcher(sql), new int[1]);
    }

    private static List<Token> group(Matcher lexeme, int[] end) {
        List<Token> tokens = new ArrayList<>();
        while (lexeme.find()) {
            String text = lexeme.group();
            int start = lexeme.start();
            end[0] = lexeme.end();
            if (text.equals(")") || text.equals("]")) {
                break;
            }
            List<Token> inside = text.equals("(") || text.equals("[") ? group(lexeme, end) : List.of();
            tokens.add(new Token(text, start, end[0], inside));
        }
        return tokens;
    }

    boolean is(String... words) {
        return List.of(words).contains(text);
    }

    boolean isName() {
        return text.startsWith("`") || Character.isLetter(text.charAt(0)) || text.startsWith("_");
    }

    boolean isQuery() {
        return is("(")
                && !inside.isEmpty()
                && (inside.getFirst().is("SELECT", "WITH") || inside.getFirst().isQuery());
    }

    /** The name without its quotes. */
    String name() {
        return text.startsWith("`") ? text.substring(1, text.length() - 1).replaceAll("\\\\(.)", "$1") : text;
    }

    static boolean at(List<Token> tokens, int index, String... words) {
        return index >= 0 && index < tokens.size() && tokens.get(index).is(words);
    }

    /** The index of the first of these words outside brackets, or the number of tokens. */
    static int find(List<Token> tokens, int from, String... words) {
        int index = from;
        while (index < tokens.size() && !tokens.get(index).is(words)) {
            index++;
        }
        return Math.min(index, tokens.size());
    }

    static boolean has(List<Token> tokens, String... words) {
        return find(tokens, 0, words) < tokens.size();
    }

    static List<List<Token>> splitAtCommas(List<Token> tokens) {
        List<List<Token>> items = new ArrayList<>();
        for (int from = 0; from < tokens.size(); from += items.getLast().size() + 1) {
            items.add(tokens.subList(from, find(tokens, from, ",")));
        }
        return items;
    }

    /** This list and every group within it. */
    static Stream<List<Token>> groups(List<Token> tokens, boolean intoQueries) {
        return Stream.concat(
                Stream.of(tokens),
                tokens.stream()
                        .filter(token -> !token.inside.isEmpty() && (intoQueries || !token.isQuery()))
                        .flatMap(token -> groups(token.inside, intoQueries)));
    }

    /** The {@code database.table} that starts at the index. */
    static Optional<TableName> qualifiedName(List<Token> tokens, int index) {
        return index + 2 < tokens.size() && at(tokens, index + 1, ".") && !at(tokens, index - 1, ".")
                ? Optional.of(new TableName(
                        tokens.get(index).name(), tokens.get(index + 2).name()))
                : Optional.empty();
    }
}
