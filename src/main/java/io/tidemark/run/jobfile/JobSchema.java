package io.tidemark.run.jobfile;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.databind.JavaType;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.primitives.Primitives;
import io.quarkus.arc.All;
import io.tidemark.base.Json;
import io.tidemark.run.Kind;
import jakarta.inject.Singleton;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The job file's JSON Schema, derived from the records that the file is bound to, so that the two cannot disagree. */
@Singleton
public class JobSchema {
    private static final String FRAME = """
            {
              "$schema": "http://json-schema.org/draft-07/schema#",
              "title": "Tidemark job file",
              "type": "object",
              "required": ["jobs"],
              "properties": {"jobs": {"type": "object", "additionalProperties": {"$ref": "#/definitions/job"}}},
              "patternProperties": {"^x[-_]": {"description": "Ignored: a place for anchors."}},
              "additionalProperties": false,
              "definitions": {
                "variable": {"type": "string", "pattern": "\\\\$\\\\{.+\\\\}"},
                "text": {"type": ["string", "number", "boolean"]},
                "count": {"anyOf": [{"type": "integer"}, {"$ref": "#/definitions/variable"}]},
                "truth": {"anyOf": [{"type": "boolean"}, {"$ref": "#/definitions/variable"}]},
                "job": {"type": "object", "required": ["kind"]}
              }
            }
            """;

    private final List<Kind<?>> kinds;

    JobSchema(@All List<Kind<?>> kinds) {
        this.kinds = kinds;
    }

    public String text() {
        ObjectNode schema = Json.read(FRAME, ObjectNode.class);
        ObjectNode job = schema.withObject("/definitions/job");
        for (Kind<?> kind :
                kinds.stream().sorted(Comparator.comparing(Kind::name)).toList()) {
            job.withArray("/properties/kind/enum").add(kind.name());
            ObjectNode rule = job.withArrayProperty("allOf").addObject();
            rule.withObject("/if/properties/kind").put("const", kind.name());
            rule.withArray("/if/required").add("kind");
            ObjectNode keys = keys(kind.spec(), JobFile.Common.class);
            keys.withObjectProperty("properties").put("kind", true);
            rule.set("then", keys);
        }
        return schema.toPrettyString() + "\n";
    }

    private static ObjectNode keys(Class<?>... records) {
        ObjectNode schema = object().put("type", "object").put("additionalProperties", false);
        for (Class<?> record : records) {
            for (BeanPropertyDefinition key : Binder.propertiesOf(record)) {
                schema.withObjectProperty("properties").set(key.getName(), of(key.getPrimaryType()));
                if (Binder.isRequired(key)) {
                    schema.withArrayProperty("required").add(key.getName());
                }
            }
        }
        return schema;
    }

    private static JsonNode of(JavaType type) {
        Class<?> raw = Primitives.wrap(type.getRawClass());
        if (type.isReferenceType()) {
            return of(type.getReferencedType());
        }
        if (type.isCollectionLikeType()) {
            JsonNode item = of(type.getContentType());
            return either(object().put("type", "array").set("items", item), item);
        }
        if (type.isMapLikeType()) {
            return object().put("type", "object").set("additionalProperties", of(type.getContentType()));
        }
        if (raw.isEnum()) {
            ArrayNode names = Json.MAPPER.valueToTree(raw.getEnumConstants());
            return either(object().set("enum", names), defined("variable"));
        }
        if (raw.isRecord() && !isReadFromText(raw)) {
            return keys(raw);
        }
        return defined(raw == Boolean.class ? "truth" : raw == Long.class || raw == Integer.class ? "count" : "text");
    }

    private static boolean isReadFromText(Class<?> type) {
        return Stream.of(type.getDeclaredMethods()).anyMatch(method -> method.isAnnotationPresent(JsonCreator.class));
    }

    private static JsonNode either(JsonNode first, JsonNode second) {
        ObjectNode schema = object();
        schema.putArray("anyOf").add(first).add(second);
        return schema;
    }

    private static JsonNode defined(String name) {
        return object().put("$ref", "#/definitions/" + name);
    }

    private static ObjectNode object() {
        return Json.MAPPER.createObjectNode();
    }
}
