package io.tidemark.rebuild;

import io.tidemark.base.Refusal;
import io.tidemark.clickhouse.ClickHouse;
import io.tidemark.clickhouse.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Which tables and views pass inserted rows on to which, on the whole server. Our own views are left out. */
final class Dataflow {
    record Node(
            String database, String name, String uuid, String engine, String definition, List<TableName> dependents) {
        TableName table() {
            return new TableName(database, name);
        }
    }

    private static final String NODES = """
            SELECT database, name, uuid, engine, create_table_query AS definition, [] AS dependents
            FROM system.tables WHERE engine IN ('MaterializedView', 'Distributed', 'Buffer', 'Alias')
            UNION ALL
            SELECT database, name, uuid, engine, '',
                   arrayZip(dependencies_database, dependencies_table)::Array(Tuple(database String, table String))
            FROM system.tables WHERE notEmpty(dependencies_table)
            """;

    /** These insert in the background, where no query shows that they have begun. */
    private static final Set<String> UNSEEN_WRITERS =
            Set.of("Buffer", "Kafka", "RabbitMQ", "NATS", "FileLog", "S3Queue", "AzureQueue");

    private final List<Node> nodes;

    Dataflow(ClickHouse clickHouse) {
        nodes = clickHouse.list(NODES, Node.class).stream()
                .filter(node -> !Workshop.isOurs(node.table()))
                .toList();
    }

    /** The table that a view names after TO. A view without one has an inner table. */
    static Optional<TableName> namedTarget(String createView) {
        List<Token> tokens = Token.parse(createView);
        int to = Token.find(tokens, 0, "TO", "ENGINE", "AS");
        return Token.at(tokens, to, "TO") ? Token.qualifiedName(tokens, to + 1) : Optional.empty();
    }

    static TableName innerTable(String database, String viewUuid) {
        return new TableName(database, ".inner_id." + viewUuid);
    }

    List<TableName> viewsInto(TableName table) {
        return nodes.stream()
                .filter(node -> node.engine().equals("MaterializedView")
                        && namedTarget(node.definition())
                                .orElse(innerTable(node.database(), node.uuid()))
                                .equals(table))
                .map(Node::table)
                .distinct()
                .toList();
    }

    List<TableName> viewsOn(TableName table) {
        return nodes.stream()
                .filter(node -> node.table().equals(table))
                .flatMap(node -> node.dependents().stream())
                .filter(view -> !Workshop.isOurs(view))
                .toList();
    }

    /** The table, and every other whose inserts may reach it. */
    List<TableName> entrances(TableName table) {
        List<TableName> found = new ArrayList<>(List.of(table));
        for (int i = 0; i < found.size(); i++) {
            TableName reached = found.get(i);
            List<TableName> views = viewsInto(reached);
            for (Node node : nodes) {
                if (!found.contains(node.table())
                        && (node.dependents().stream().anyMatch(views::contains) || forwards(node, reached))) {
                    if (UNSEEN_WRITERS.contains(node.engine())) {
                        throw new Refusal(("%s is fed by the %s table %s, whose inserts cannot be waited for:"
                                        + " DETACH that table until the rebuild is done")
                                .formatted(table, node.engine(), node.table()));
                    }
                    found.add(node.table());
                }
            }
            views.stream().filter(view -> !found.contains(view)).forEach(found::add);
        }
        return found;
    }

    private static boolean forwards(Node node, TableName table) {
        List<Token> tokens = Token.parse(node.definition());
        int arguments = Token.find(tokens, 0, "ENGINE") + 3;
        if (node.engine().equals("MaterializedView") || !Token.at(tokens, arguments, "(")) {
            return false;
        }
        List<String> words = tokens.get(arguments).inside().stream()
                .map(token -> token.name().replace("'", ""))
                .toList();
        return words.contains(table.table())
                && (words.contains(table.database()) || node.database().equals(table.database()));
    }
}
