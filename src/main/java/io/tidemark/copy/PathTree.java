package io.tidemark.copy;

import com.oracle.svm.core.AlwaysInline;
import io.tidemark.mongo.Fields;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The paths of a job's columns, merged, so that one walk over a document finds them all. Each node is a field. */
final class PathTree {
    /** A column, by its place in the block. */
    record Leaf(int column, List<String> path) {}

    /** The columns that take this field. */
    final int[] columns;
    /** The columns that take something within it. */
    final List<Leaf> within;

    final int depth;

    private final byte[] name;
    /** Open addressing on the name's bytes: a map would need a String for every field of every document. */
    private final @Nullable PathTree[] children;

    PathTree(List<Leaf> leaves) {
        this("", 0, leaves);
    }

    private PathTree(String name, int depth, List<Leaf> leaves) {
        this.name = name.getBytes(StandardCharsets.UTF_8);
        this.depth = depth;
        columns = leaves.stream()
                .filter(leaf -> leaf.path().size() == depth)
                .mapToInt(Leaf::column)
                .toArray();
        within = leaves.stream().filter(leaf -> leaf.path().size() > depth).toList();
        Map<String, List<Leaf>> byName = within.stream()
                .collect(Collectors.groupingBy(leaf -> leaf.path().get(depth)));
        children = new PathTree[Integer.highestOneBit(byName.size() + 1) * 8];
        byName.forEach((childName, itsLeaves) -> {
            PathTree child = new PathTree(childName, depth + 1, itsLeaves);
            int slot = slot(child.name, 0, child.name.length);
            while (children[slot] != null) {
                slot = (slot + 1) & (children.length - 1);
            }
            children[slot] = child;
        });
    }

    /** The node of the field that the walk stands on, if a column wants it. */
    @AlwaysInline("per value")
    @Nullable
    PathTree child(Fields field) {
        for (int slot = slot(field.bytes(), field.start() + 1, field.nameLength());
                ;
                slot = (slot + 1) & (children.length - 1)) {
            PathTree child = children[slot];
            if (child == null || field.isNamed(child.name)) {
                return child;
            }
        }
    }

    @AlwaysInline("per value")
    private int slot(byte[] bytes, int offset, int length) {
        int hash = 0;
        for (int i = 0; i < length; i++) {
            hash = hash * 31 + bytes[offset + i];
        }
        return hash & (children.length - 1);
    }
}
