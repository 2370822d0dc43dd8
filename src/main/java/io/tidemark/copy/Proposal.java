package io.tidemark.copy;

import io.tidemark.mongo.Fields;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.TreeMap;

/** The columns that a sample of documents suggests for a missing target. */
final class Proposal {
    private static final int MOST_COLUMNS = 300;
    /** Documents that use their keys as data would otherwise fill the memory with names. */
    private static final int MOST_NAMES = 10_000;
    /** A field that fewer than one document in so many has is left to the rest. */
    private static final int RAREST = 100;

    private final Map<String, Origin> mapped;
    private final Map<Origin, Shape> mappedShapes = new LinkedHashMap<>();
    private final Map<String, Shape> fields = new TreeMap<>();
    private int documents;

    Proposal(Map<String, Origin> mapped) {
        this.mapped = mapped;
        mappedShapes.put(Origin.ID, new Shape());
        mapped.values().forEach(origin -> mappedShapes.putIfAbsent(origin, new Shape()));
    }

    void see(byte[] document) {
        documents++;
        for (Fields field = new Fields().open(document, 0); field.next(); ) {
            String name = field.name();
            if (fields.size() < MOST_NAMES || fields.containsKey(name)) {
                fields.computeIfAbsent(name, _ -> new Shape()).see(field, List.of());
            }
            for (Map.Entry<Origin, Shape> entry : mappedShapes.entrySet()) {
                if (entry.getKey() instanceof Origin.Path(List<String> path)
                        && path.getFirst().equals(name)) {
                    entry.getValue().see(field, path.subList(1, path.size()));
                }
            }
        }
    }

    boolean hasSeen(String field) {
        return fields.containsKey(field);
    }

    /** The fields seen that no column takes whole. */
    List<String> fieldsOutside(List<Origin> origins) {
        return fields.keySet().stream()
                .filter(name -> !origins.contains(new Origin.Path(List.of(name))))
                .toList();
    }

    /** Types by column name. */
    SequencedMap<String, String> columns(boolean severalCollections) {
        SequencedMap<String, String> types = new LinkedHashMap<>();
        if (severalCollections) {
            addUnlessMapped(Origin.Special.COLLECTION.column(), types);
        }
        addUnlessMapped("_id", types);
        mapped.forEach((column, origin) -> types.put(column, type(origin)));
        fields.entrySet().stream()
                .filter(field ->
                        field.getValue().values() * (long) RAREST >= documents && deservesColumn(field.getKey()))
                .sorted(Comparator.comparingInt(field -> -field.getValue().values()))
                .limit(MOST_COLUMNS)
                .sorted(Map.Entry.comparingByKey())
                .forEach(field ->
                        types.putIfAbsent(field.getKey(), field.getValue().type(true)));
        addUnlessMapped(Origin.Special.REST.column(), types);
        return types;
    }

    /** To ClickHouse a dot makes a column part of another. */
    private boolean deservesColumn(String name) {
        Origin origin = Origin.byName(name);
        return origin instanceof Origin.Path && !mapped.containsValue(origin) && name.matches("[^.\\x{FFFD}]{1,100}");
    }

    private void addUnlessMapped(String column, Map<String, String> types) {
        Origin origin = Origin.byName(column);
        if (!mapped.containsValue(origin)) {
            types.put(column, type(origin));
        }
    }

    private String type(Origin origin) {
        return switch (origin) {
            case Origin.Special special -> special == Origin.Special.COLLECTION ? "LowCardinality(String)" : "String";
            case Origin.Path _ -> {
                Shape shape = mappedShapes.getOrDefault(origin, new Shape());
                yield shape.type(!origin.equals(Origin.ID) || shape.hasNull());
            }
        };
    }
}
