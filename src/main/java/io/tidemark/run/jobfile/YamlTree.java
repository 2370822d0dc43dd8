package io.tidemark.run.jobfile;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import io.tidemark.base.Refusal;
import io.tidemark.base.Secrets;
import java.io.ByteArrayInputStream;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A YAML file as a tree of texts, with anchors and variables resolved, that remembers the line of each key. Values
 * stay text until a spec asks for a type, so a column named {@code no} or {@code 007} is not changed by YAML's guesses.
 */
final class YamlTree {
    private static final int MOST_VALUES = 200_000;
    private static final int DEEPEST = 30;
    private static final Pattern VARIABLE = Pattern.compile("\\$(\\$?)\\{(\\w+)(?::-?([^}]*))?}");
    private static final Pattern SECRET_NAME = Pattern.compile("(?i).*(secret|password|token).*");

    private final String file;
    private final Map<String, String> environment;
    private final Map<List<String>, Integer> lines = new HashMap<>();
    private final JsonNode root;
    private int values;

    YamlTree(String file, byte[] content, Map<String, String> environment) {
        this.file = file;
        this.environment = environment;
        LoaderOptions limits = new LoaderOptions();
        limits.setMaxAliasesForCollections(MOST_VALUES);
        try {
            Node document = new Yaml(limits).compose(new UnicodeReader(new ByteArrayInputStream(content)));
            root = document == null ? MissingNode.getInstance() : convert(document, List.of(), 0);
        } catch (MarkedYAMLException e) {
            // The library's own message quotes the line, which may hold a secret.
            String problem = e.getProblem().contains("(TAB)")
                    ? "a tab indents this line; YAML needs spaces"
                    : e.getProblem()
                            + "; check the indentation, and quote a value that starts with * or holds ': ' or ${";
            throw refusal(e.getProblemMark().getLine() + 1, problem);
        } catch (YAMLException e) {
            throw new Refusal(file + ": "
                    + (e.getCause() instanceof CharacterCodingException
                            ? "not UTF-8 text; save it as UTF-8"
                            : e.getMessage()));
        }
    }

    JsonNode root() {
        return root;
    }

    /** A refusal that names the line of the key at this path, or of the nearest key above it. */
    Refusal refusal(List<String> path, String problem) {
        for (int depth = path.size(); depth > 0; depth--) {
            Integer line =
                    lines.get(path.subList(0, depth).stream().map(Binder::plain).toList());
            if (line != null) {
                return refusal(line, problem);
            }
        }
        return new Refusal(file + ": " + problem);
    }

    private Refusal refusal(int line, String problem) {
        return new Refusal(file + ", line " + line + ": " + problem);
    }

    private JsonNode convert(Node node, List<String> path, int depth) {
        if (++values > MOST_VALUES || depth > DEEPEST) {
            throw refusal(
                    lineOf(node),
                    "with its aliases written out, the file has over " + MOST_VALUES + " values or " + DEEPEST
                            + " levels");
        }
        return switch (node) {
            case MappingNode mapping -> convert(mapping, path, depth);
            case SequenceNode sequence -> {
                ArrayNode items = JsonNodeFactory.instance.arrayNode();
                for (Node item : sequence.getValue()) {
                    items.add(convert(item, below(path, String.valueOf(items.size()), item), depth + 1));
                }
                yield items;
            }
            case ScalarNode scalar when scalar.getTag().equals(Tag.NULL) -> JsonNodeFactory.instance.nullNode();
            case ScalarNode scalar when scalar.getTag().startsWith(Tag.PREFIX) -> TextNode.valueOf(expand(scalar));
            default -> throw refusal(lineOf(node), "YAML reads a value that starts with ! as a tag; quote it");
        };
    }

    private ObjectNode convert(MappingNode mapping, List<String> path, int depth) {
        ObjectNode object = JsonNodeFactory.instance.objectNode();
        Set<String> written = new HashSet<>();
        for (NodeTuple entry : mapping.getValue()) {
            if (!(entry.getKeyNode() instanceof ScalarNode key)) {
                throw refusal(lineOf(entry.getKeyNode()), "a key must be a plain name");
            }
            if (!written.add(key.getValue())) {
                throw refusal(lineOf(key), "the key " + key.getValue() + " is given twice");
            }
            if (key.getTag().equals(Tag.MERGE)) {
                for (Node base : entry.getValueNode() instanceof SequenceNode several
                        ? several.getValue()
                        : List.of(entry.getValueNode())) {
                    convert(base, path, depth + 1)
                            .properties()
                            .forEach(merged -> object.putIfAbsent(merged.getKey(), merged.getValue()));
                }
            } else {
                object.set(key.getValue(), convert(entry.getValueNode(), below(path, key.getValue(), key), depth + 1));
            }
        }
        return object;
    }

    /** Done after parsing, so that a variable's value is never read as YAML. */
    private String expand(ScalarNode scalar) {
        return VARIABLE.matcher(scalar.getValue()).replaceAll(use -> {
            if (!use.group(1).isEmpty()) {
                return Matcher.quoteReplacement(use.group().substring(1));
            }
            String name = use.group(2);
            String value = environment.getOrDefault(name, "").isEmpty() && use.group(3) != null
                    ? use.group(3)
                    : environment.get(name);
            if (value == null) {
                throw refusal(
                        lineOf(scalar),
                        "the variable " + name + " is not set; set it, or give a default: ${" + name + ":value}");
            }
            return Matcher.quoteReplacement(SECRET_NAME.matcher(name).matches() ? Secrets.register(value) : value);
        });
    }

    private List<String> below(List<String> path, String key, Node node) {
        List<String> longer = new ArrayList<>(path);
        longer.add(Binder.plain(key));
        lines.put(longer, lineOf(node));
        return longer;
    }

    private static int lineOf(Node node) {
        return node.getStartMark().getLine() + 1;
    }
}
