package io.tidemark.run.jobfile;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import io.tidemark.run.Definition;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.Schedule;
import io.tidemark.run.jobfile.Binder.Problem;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads jobs from their keys. */
public final class JobFile {
    /** The keys that any job takes, beside {@code kind}. */
    public record Common(
            Optional<Schedule> schedule,
            Optional<ZoneId> zone,
            Optional<Boolean> enabled,
            Optional<Definition.Audit> verify) {}

    private final Map<String, Kind<?>> kinds = new TreeMap<>();
    private final Function<String, Job> others;

    public JobFile(List<Kind<?>> kinds, Function<String, Job> others) {
        kinds.forEach(kind -> this.kinds.put(kind.name(), kind));
        this.others = others;
    }

    /** The file's jobs by name. A refusal names the line. */
    public SequencedMap<String, Job> read(String fileName, byte[] content, Map<String, String> environment) {
        YamlTree tree = new YamlTree(fileName, content, environment);
        SequencedMap<String, Job> jobs = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> entry : entries(tree).properties()) {
            String name = entry.getKey();
            List<String> path = new ArrayList<>(List.of("jobs", name));
            if (!name.matches("[\\p{L}\\d_][\\p{L}\\d_.-]{0,99}")) {
                throw tree.refusal(
                        path,
                        "a job's name has up to 100 letters, digits, dots, dashes and underscores; '" + name
                                + "' does not");
            }
            try {
                jobs.put(name, job(name, entry.getValue()));
            } catch (Problem e) {
                path.addAll(e.path);
                throw tree.refusal(path, name + ": " + e.getMessage());
            } catch (Refusal e) {
                throw tree.refusal(path, name + ": " + e.getMessage());
            }
        }
        return jobs;
    }

    /** A job that is in no file. */
    public Job adHoc(String name, JsonNode keys) {
        try {
            return job(name, keys);
        } catch (Problem e) {
            throw new Refusal(String.valueOf(e.getMessage()));
        }
    }

    private static JsonNode entries(YamlTree tree) {
        try {
            ObjectNode top = Binder.withPlainKeys(tree.root());
            top.properties().removeIf(entry -> entry.getKey().startsWith("x_")); // a place for anchors
            Binder.refuseUnknown(top, List.of("jobs"));
            if (!top.path("jobs").isObject()) {
                throw new Problem(
                        List.of("jobs"), "expected jobs: and, indented below it, each job's name with its keys");
            }
            return top.path("jobs");
        } catch (Problem e) {
            throw tree.refusal(e.path, String.valueOf(e.getMessage()));
        }
    }

    private Job job(String name, JsonNode typed) {
        String kindName = Binder.plain(Binder.withPlainKeys(typed).path("kind").asText());
        Kind<?> kind = kinds.get(kindName);
        if (kind == null) {
            throw new Problem(
                    List.of("kind"),
                    kindName.isEmpty()
                            ? "the key kind is missing: one of " + kinds.keySet()
                            : "unknown kind " + kindName + Spelling.hint(kindName, kinds.keySet()));
        }
        return job(name, kind, typed);
    }

    private <S extends Record> Job job(String name, Kind<S> kind, JsonNode typed) {
        List<String> commonKeys = Binder.keysOf(Common.class);
        List<String> ownKeys = Binder.keysOf(kind.spec());
        Binder.refuseUnknown(
                typed,
                Stream.of(ownKeys, commonKeys, List.of("kind"))
                        .flatMap(List::stream)
                        .toList());
        Common common = Binder.bind(Binder.withPlainKeys(typed).retain(commonKeys), Common.class);
        S spec = Binder.bind(Binder.withPlainKeys(typed).retain(ownKeys), kind.spec());
        return kind.job(new Definition<>(
                name,
                kind.name(),
                common.schedule(),
                common.zone().orElse(ZoneId.of("UTC")),
                common.enabled().orElse(true),
                common.verify(),
                spec,
                others));
    }
}
