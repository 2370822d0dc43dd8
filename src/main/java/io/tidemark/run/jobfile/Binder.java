package io.tidemark.run.jobfile;

import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.BeanDescription;
import com.fasterxml.jackson.databind.DeserializationConfig;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonDeserializer;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.deser.BeanDeserializerBase;
import com.fasterxml.jackson.databind.deser.BeanDeserializerModifier;
import com.fasterxml.jackson.databind.deser.std.DelegatingDeserializer;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.introspect.BeanPropertyDefinition;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Throwables;
import io.tidemark.base.Durations;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import java.io.IOException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Binds keys to a spec record by the rules that {@code Kind} states, and words each failure for the person who typed it. */
final class Binder {
    /** What is wrong, and the path of keys that leads there. */
    static final class Problem extends RuntimeException {
        final List<String> path;

        Problem(List<String> path, String message) {
            super(message);
            this.path = path;
        }
    }

    private static final ObjectMapper MAPPER = mapper();

    private Binder() {}

    /** A key as the specs spell it: {@code Changed-At} is {@code changed_at}. */
    static String plain(String key) {
        return key.strip().toLowerCase(Locale.ROOT).replace('-', '_');
    }

    /** The keys that a record takes. */
    static List<String> keysOf(Class<?> type) {
        return propertiesOf(type).stream().map(BeanPropertyDefinition::getName).toList();
    }

    static List<BeanPropertyDefinition> propertiesOf(Class<?> type) {
        return keysOf(MAPPER.getDeserializationConfig().introspect(MAPPER.constructType(type)));
    }

    static boolean isRequired(BeanPropertyDefinition key) {
        return key.getRawPrimaryType() != Optional.class
                && !key.getPrimaryType().isContainerType();
    }

    /** The object with its keys in plain spelling, less those that were left blank. */
    static ObjectNode withPlainKeys(JsonNode object) {
        ObjectNode plain = MAPPER.createObjectNode();
        for (Map.Entry<String, JsonNode> entry : object.properties()) {
            if (!entry.getValue().isNull() && plain.replace(plain(entry.getKey()), entry.getValue()) != null) {
                throw new Problem(List.of(entry.getKey()), "the key " + plain(entry.getKey()) + " is given twice");
            }
        }
        return plain;
    }

    static void refuseUnknown(JsonNode object, Collection<String> known) {
        object.fieldNames().forEachRemaining(key -> {
            if (!known.contains(plain(key))) {
                throw new Problem(List.of(key), "unknown key " + key + Spelling.hint(key, known));
            }
        });
    }

    static <T> T bind(JsonNode tree, Class<T> type) {
        try {
            return MAPPER.treeToValue(tree, type);
        } catch (JsonProcessingException e) {
            throw explain(e);
        }
    }

    private static Problem explain(JsonProcessingException failure) {
        List<String> path = new ArrayList<>();
        if (failure instanceof JsonMappingException mapping) {
            mapping.getPath()
                    .forEach(step ->
                            path.add(Objects.requireNonNullElse(step.getFieldName(), String.valueOf(step.getIndex()))));
        }
        String where = path.isEmpty() ? "" : String.join(".", path) + ": ";
        Throwable cause = Throwables.getRootCause(failure);
        if (cause instanceof Problem problem) {
            path.addAll(problem.path);
        }
        String message = cause instanceof MismatchedInputException mismatch
                ? "expected " + shapeOf(mismatch.getTargetType())
                : cause.getMessage();
        return new Problem(path, where + message);
    }

    private static String shapeOf(@Nullable Class<?> type) {
        if (type == null || type.isRecord() || Map.class.isAssignableFrom(type)) {
            return "keys with values, like {key: value}";
        }
        if (type.isEnum()) {
            return "one of " + Arrays.toString(type.getEnumConstants()).toLowerCase(Locale.ROOT);
        }
        if (type.isPrimitive() || Number.class.isAssignableFrom(type)) {
            return "a number, in digits alone";
        }
        return Collection.class.isAssignableFrom(type)
                ? "a list, like [a, b]"
                : "a single value; quote it if it starts with [ or {";
    }

    private static List<BeanPropertyDefinition> keysOf(BeanDescription record) {
        return record.findProperties().stream()
                .filter(BeanPropertyDefinition::hasConstructorParameter)
                .toList();
    }

    private static ObjectMapper mapper() {
        SimpleModule rules = new SimpleModule()
                .addDeserializer(Duration.class, fromText(Durations::parse))
                .addDeserializer(ZoneId.class, fromText(Binder::zone))
                .addDeserializer(Boolean.class, fromText(Binder::truth))
                .addDeserializer(boolean.class, fromText(Binder::truth))
                .setDeserializerModifier(new BeanDeserializerModifier() {
                    @Override
                    public JsonDeserializer<?> modifyDeserializer(
                            DeserializationConfig config, BeanDescription type, JsonDeserializer<?> standard) {
                        return standard instanceof BeanDeserializerBase bean
                                        && bean.getValueInstantiator().canCreateFromObjectWith()
                                ? new CheckedKeys(standard, keysOf(type))
                                : standard;
                    }
                });
        ObjectMapper mapper =
                Json.MAPPER.copy().registerModule(rules).enable(DeserializationFeature.ACCEPT_SINGLE_VALUE_AS_ARRAY);
        for (Class<?> container : List.of(List.class, Map.class)) {
            mapper.configOverride(container).setSetterInfo(JsonSetter.Value.construct(Nulls.AS_EMPTY, Nulls.FAIL));
        }
        return mapper;
    }

    private static <T> JsonDeserializer<T> fromText(Function<String, T> parse) {
        return new JsonDeserializer<>() {
            @Override
            public T deserialize(JsonParser parser, DeserializationContext context) throws IOException {
                return parse.apply(context.readValue(parser, String.class).strip());
            }
        };
    }

    private static ZoneId zone(String text) {
        return ZoneId.of(ZoneId.getAvailableZoneIds().stream()
                .filter(text::equalsIgnoreCase)
                .findAny()
                .orElseThrow(() -> new Refusal("'" + text + "' is not the name of a time zone"
                        + Spelling.hint(text, ZoneId.getAvailableZoneIds()))));
    }

    private static boolean truth(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on", "1" -> true;
            case "false", "no", "off", "0" -> false;
            default -> throw new Refusal("'" + text + "' is neither true nor false");
        };
    }

    /** Names an unknown key before a missing one, which it is often a misspelling of. Jackson does the reverse. */
    private static final class CheckedKeys extends DelegatingDeserializer {
        private final List<BeanPropertyDefinition> keys;

        CheckedKeys(JsonDeserializer<?> standard, List<BeanPropertyDefinition> keys) {
            super(standard);
            this.keys = keys;
        }

        @Override
        protected JsonDeserializer<?> newDelegatingInstance(JsonDeserializer<?> standard) {
            return new CheckedKeys(standard, keys);
        }

        @Override
        public Object deserialize(JsonParser parser, DeserializationContext context) throws IOException {
            if (!parser.isExpectedStartObjectToken()) {
                return super.deserialize(parser, context);
            }
            JsonNode typed = context.readTree(parser);
            refuseUnknown(
                    typed, keys.stream().map(BeanPropertyDefinition::getName).toList());
            ObjectNode given = withPlainKeys(typed);
            for (BeanPropertyDefinition key : keys) {
                if (!given.has(key.getName()) && isRequired(key)) {
                    throw new Problem(List.of(), "the key " + key.getName() + " is missing");
                }
            }
            JsonParser checked = given.traverse(parser.getCodec());
            checked.nextToken();
            return super.deserialize(checked, context);
        }
    }
}
