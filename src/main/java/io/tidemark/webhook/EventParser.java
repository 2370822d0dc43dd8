package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.google.common.base.Ascii;
import com.google.common.base.Utf8;
import io.tidemark.base.Spelling;
import io.tidemark.postgres.PgTable;
import io.tidemark.webhook.Declined.Reason;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Checks the body of a request and packs its events. Values keep the very text that was sent. */
final class EventParser {
    static final int MAX_EVENTS = 100_000;
    static final int MAX_EVENT_BYTES = 64 << 10;
    static final int ENTRY_BYTES = 16 << 10;

    private static final Pattern QUOTED_NUMBER =
            Pattern.compile("\"(-?(\\d+(\\.\\d+)?([eE][+-]?\\d+)?|Infinity)|NaN)\"");

    /** @param expected finishes the sentence "it must be" */
    private record Field(String name, boolean required, String expected, Predicate<String> accepts) {}

    /** The packed values of a request's events, cut into stream entries. */
    record Batch(List<byte[]> entries, int events) {}

    private final JsonFactory json =
            JsonFactory.builder().disable(JsonFactory.Feature.CHARSET_DETECTION).build();
    private final List<Field> fields = new ArrayList<>();
    private final Map<String, Integer> places = new HashMap<>();
    private final Layout layout;

    EventParser(WebhookSpec spec, PgTable source) {
        KeyType keyType = KeyType.of(source, spec.key());
        fields.add(new Field(
                spec.key(),
                true,
                keyType.description(),
                value -> (value.startsWith("\"") || isNumber(value))
                        && keyType.canonical(Event.text(value)).isPresent()));
        spec.snapshot().forEach(name -> fields.add(pinned(spec, source.requireColumn(name))));
        fields.forEach(field -> places.put(field.name(), places.size()));
        layout = Layout.of(
                Stream.concat(Stream.of(spec.key()), spec.snapshot().stream()).toList());
    }

    private static Field pinned(WebhookSpec spec, PgTable.Column column) {
        String name = column.name();
        boolean required = !spec.optional().contains(name);
        if (spec.iso().contains(name) || column.type().matches("date|timestamp.* zone")) {
            return nullable(
                    name,
                    required,
                    "a time like 2027-01-02T09:30:00Z",
                    text -> IsoTime.parse(text).isPresent());
        }
        return switch (column.type().replaceFirst("\\(.*\\)", "")) {
            case "smallint", "integer", "bigint", "numeric", "real", "double precision" ->
                new Field(
                        name,
                        required,
                        "a number, or null",
                        json -> isNumber(json)
                                || json.equals("null")
                                || QUOTED_NUMBER.matcher(json).matches());
            case "boolean" ->
                nullable(name, required, "true or false", text -> text.equals("true") || text.equals("false"));
            default -> new Field(name, required, "JSON", _ -> true);
        };
    }

    /** Of valid JSON. */
    private static boolean isNumber(String json) {
        return json.charAt(0) == '-' || Character.isDigit(json.charAt(0));
    }

    private static Field nullable(String name, boolean required, String expected, Predicate<String> accepts) {
        return new Field(
                name, required, expected + ", or null", json -> json.equals("null") || accepts.test(Event.text(json)));
    }

    Layout layout() {
        return layout;
    }

    Batch parse(byte[] body) {
        if (!Utf8.isWellFormed(body)) {
            throw new Declined(Reason.MALFORMED, "the body is not UTF-8");
        }
        List<byte[]> entries = new ArrayList<>();
        Packer entry = new Packer();
        int item = 0;
        try (JsonParser parser = json.createParser(body)) {
            if (parser.nextToken() != JsonToken.START_ARRAY) {
                throw new Declined(Reason.MALFORMED, "the body must be a JSON array of events");
            }
            for (; parser.nextToken() != JsonToken.END_ARRAY; item++) {
                if (item == MAX_EVENTS) {
                    throw new Declined(Reason.TOO_LARGE, "a request holds at most %,d events".formatted(MAX_EVENTS));
                }
                if (entry.size() >= ENTRY_BYTES) {
                    entries.add(entry.take());
                }
                pack(parser, body, item, entry);
            }
            if (parser.nextToken() != null) {
                throw new Declined(Reason.MALFORMED, "the body goes on after its array");
            }
        } catch (JsonProcessingException e) {
            throw malformed(item, "not valid JSON: " + e.getOriginalMessage());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (item > 0) {
            entries.add(entry.take());
        }
        return new Batch(entries, item);
    }

    private void pack(JsonParser parser, byte[] body, int item, Packer out) throws IOException {
        if (parser.currentToken() != JsonToken.START_OBJECT) {
            throw malformed(item, "an event must be an object");
        }
        int[] starts = new int[fields.size()];
        int[] ends = new int[fields.size()];
        Arrays.fill(starts, -1);
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
            Integer place = places.get(name);
            if (place == null) {
                String shown = Ascii.truncate(name, 100, "...");
                throw malformed(item, "unknown field " + shown + Spelling.hint(shown, layout.fields()));
            }
            if (starts[place] >= 0) {
                throw malformed(item, "field " + name + " is given twice");
            }
            parser.nextToken();
            starts[place] = (int) parser.currentTokenLocation().getByteOffset();
            parser.skipChildren().finishToken();
            ends[place] = (int) parser.currentLocation().getByteOffset();
        }
        int bytes = 0;
        for (int place = 0; place < starts.length; place++) {
            Field field = fields.get(place);
            if (starts[place] < 0) {
                if (field.required()) {
                    throw malformed(item, "field " + field.name() + " is missing");
                }
                out.absent();
                continue;
            }
            int length = ends[place] - starts[place];
            bytes += length;
            if (bytes > MAX_EVENT_BYTES) {
                throw malformed(item, "field " + field.name() + " takes the event past 64 KB; leave it to the row");
            }
            if (!field.accepts().test(new String(body, starts[place], length, UTF_8))) {
                throw malformed(item, "field " + field.name() + " must be " + field.expected());
            }
            out.value(body, starts[place], ends[place]);
        }
    }

    private static Declined malformed(int item, String problem) {
        return new Declined(Reason.MALFORMED, "item " + item + ": " + problem);
    }
}
