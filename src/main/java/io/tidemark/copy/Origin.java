package io.tidemark.copy;

import io.tidemark.base.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a column's value comes from: the right side of {@code columns}. */
sealed interface Origin {
    Path ID = new Path(List.of("_id"));

    enum Special implements Origin {
        /** The collection's name. */
        COLLECTION("collection"),
        /** The fields that have no column, as a JSON object. */
        REST("rest");

        private final String word;

        Special(String word) {
            this.word = word;
        }

        /** The column that has this origin without being mapped. */
        String column() {
            return "_" + word;
        }

        @Override
        public String toString() {
            return "$" + word;
        }
    }

    /** Names of fields, each within the one before. */
    record Path(List<String> names) implements Origin {
        private static final Pattern NAME =
                Pattern.compile("\\G(?:\"((?:[^\"]|\"\")*+)\"|([^.\"$][^.]*+))(\\.(?!$)|$)");

        @Override
        public String toString() {
            return String.join(
                    ".",
                    names.stream()
                            .map(name -> name.matches("[^.\"$][^.]*") ? name : '"' + name.replace("\"", "\"\"") + '"')
                            .toList());
        }
    }

    /** Of a column that is not mapped. A dot in its name is part of the field's name. */
    static Origin byName(String column) {
        for (Special special : Special.values()) {
            if (special.column().equals(column)) {
                return special;
            }
        }
        return new Path(List.of(column));
    }

    static Origin parse(String text) {
        for (Special special : Special.values()) {
            if (special.toString().equals(text)) {
                return special;
            }
        }
        List<String> names = new ArrayList<>();
        int end = -1;
        for (Matcher name = Path.NAME.matcher(text); end < text.length() && name.find(); end = name.end()) {
            names.add(name.group(1) == null ? name.group(2) : name.group(1).replace("\"\"", "\""));
        }
        if (end < text.length()) {
            throw new Refusal(
                    "'" + text + "' is not a field: write it like up.cc, tags.0, \"a.b\", $collection or $rest");
        }
        return new Path(List.copyOf(names));
    }
}
