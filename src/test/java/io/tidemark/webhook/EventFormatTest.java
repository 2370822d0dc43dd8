package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.databind.node.TextNode;
import io.tidemark.base.Fault;
import io.tidemark.postgres.PgTable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class EventFormatTest {
    private static final Layout LAYOUT = Layout.of(List.of("id", "note", "at", "count"));

    /** One event in format 1. Every later release must read these bytes. */
    private static final String STORED =
            "01b2e49d48c093f0adad3403000000001b10000000001f467b22c3a9223a205b312c20747275655d7d352027a01a02d09b30b00c5f5a01";

    private static final String BODY = """
            [{"id": 10000000001, "note": {"é": [1, true]}, "at": "2027-01-02T09:30:00.5Z", "count": null}]""";

    private final EventParser parser = parser();

    private static EventParser parser() {
        Optional<String> none = Optional.empty();
        var endpoint = new EndpointSpec(none, Optional.of("http://localhost/"), Optional.of("s"), none, none, none);
        var spec = new WebhookSpec(
                "things",
                "id",
                List.of("note", "at", "count"),
                List.of("at", "count"),
                List.of(),
                List.of(endpoint),
                Map.of(),
                List.of(),
                Optional.empty(),
                Optional.empty(),
                List.of(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
        List<PgTable.Column> columns = Stream.of(
                        "id bigint", "note jsonb", "at timestamp(3) with time zone", "count numeric(9,2)")
                .map(column -> column.split(" ", 2))
                .map(column -> new PgTable.Column(column[0], column[1], 0, -1, true, false))
                .toList();
        return new EventParser(spec, new PgTable(0, "things", "things", false, columns, List.of(), 0));
    }

    private Event parse(String body) {
        return Event.arrivals(parser.parse(body.getBytes(UTF_8)).entries().getFirst(), LAYOUT, 1_798_882_200_000L, 3)
                .getFirst();
    }

    private static byte[] packed(Event event) {
        Packer out = new Packer();
        event.pack(out);
        return out.take();
    }

    private static Map<String, String> snapshot(Event event) {
        Map<String, String> pinned = new HashMap<>();
        for (int place = 1; place < LAYOUT.fields().size(); place++) {
            byte[] json = event.unpacked().get(place);
            if (json != null) {
                pinned.put(LAYOUT.fields().get(place), new String(json, UTF_8));
            }
        }
        return pinned;
    }

    @Provide
    Arbitrary<String> values() {
        return Arbitraries.oneOf(
                Arbitraries.strings()
                        .ofMaxLength(60)
                        .filter(text -> UTF_8.newEncoder().canEncode(text))
                        .map(text -> new TextNode(text).toString()),
                Arbitraries.strings().withChars(Packer.ALPHABET + "Z+é").map(text -> '"' + text + '"'),
                Arbitraries.bigDecimals().ofScale(20).map(String::valueOf),
                Arbitraries.doubles().map(String::valueOf),
                Arbitraries.longs().map(String::valueOf),
                Arbitraries.of(
                        "null", "true", "false", "\"null\"", "[]", "{\"a\" : [1.10, \"]\"]}", "\"\\ud800\"", "-0"));
    }

    @Property(seed = "8", tries = 2_000)
    void aValueComesBackAsItWasWritten(@ForAll("values") String json, @ForAll boolean last, @ForAll boolean spaced) {
        String note = "\"note\":" + (spaced ? " " + json + "\n" : json);
        Event sent = parse(last ? "[{\"id\":-7," + note + "}]" : "[{" + note + ",\"id\":\"-7\"}]");
        Event read = Event.unpack(
                        packed(sent.failedAgain().replayed(Long.MAX_VALUE).failedAgain()), _ -> LAYOUT)
                .getFirst();
        assertThat(snapshot(read)).isEqualTo(Map.of("note", json));
        assertThat(List.of(read.key(), read.id(), read.since(), read.attempts(), read.replays()))
                .containsExactly("-7", sent.id(), Long.MAX_VALUE, 1, 1);
    }

    @Example
    void theStoredFormatStaysReadable() {
        assertThat(HexFormat.of().formatHex(packed(parse(BODY)))).isEqualTo(STORED);
        Event event = Event.unpack(HexFormat.of().parseHex(STORED), _ -> LAYOUT).getFirst();
        assertThat(event.key()).isEqualTo("10000000001");
        assertThat(snapshot(event))
                .isEqualTo(Map.of("note", "{\"é\": [1, true]}", "at", "\"2027-01-02T09:30:00.5Z\"", "count", "null"));
        assertThatThrownBy(() -> Event.unpack(new byte[] {2}, _ -> LAYOUT)).hasMessageContaining("format is 2");
    }

    @Property(seed = "9", tries = 5_000)
    void damagedBytesAreReadOrNamedAsDamaged(
            @ForAll @Size(max = 6) List<@IntRange(max = 65_535) Integer> edits,
            @ForAll @IntRange(max = 80) int length,
            @ForAll @Size(max = 40) byte[] noise) {
        for (byte[] bytes : List.of(damaged(packed(parse(BODY)), edits, length), noise)) {
            assertThat(catchThrowable(() -> Event.unpack(bytes, _ -> LAYOUT).forEach(EventFormatTest::use)))
                    .matches(failure -> failure == null || failure instanceof Fault);
            assertThat(catchThrowable(() -> Event.arrivals(bytes, LAYOUT, 0, 0).forEach(EventFormatTest::use)))
                    .matches(failure -> failure == null || failure instanceof Fault);
        }
    }

    @Property(seed = "10", tries = 5_000)
    void aDamagedRequestIsPackedOrDeclined(
            @ForAll @Size(max = 2) List<@IntRange(max = 65_535) Integer> edits,
            @ForAll @IntRange(max = 400) int length) {
        byte[] body = damaged(BODY.getBytes(UTF_8), edits, length);
        assertThat(catchThrowable(() -> parser.parse(body)
                        .entries()
                        .forEach(entry -> Event.arrivals(entry, LAYOUT, 0, 0).forEach(EventFormatTest::use))))
                .matches(failure -> failure == null || failure instanceof Declined);
    }

    private static byte[] damaged(byte[] bytes, List<Integer> edits, int length) {
        edits.forEach(edit -> bytes[(edit >> 8) % bytes.length] = edit.byteValue());
        return Arrays.copyOf(bytes, Math.min(length, bytes.length));
    }

    private static void use(Event event) {
        assertThat(event.key() + snapshot(event)).isNotEmpty();
    }

    @Example
    void aMalformedEventIsNamedWithItsField() {
        Map.ofEntries(
                        Map.entry("{\"note\":1}", "item 1: field id is missing"),
                        Map.entry("{\"id\":1}", "item 1: field note is missing"),
                        Map.entry("{\"id\":null,\"note\":1}", "field id must be a whole number"),
                        Map.entry("{\"id\":1.5,\"note\":1}", "field id must be a whole number"),
                        Map.entry("{\"id\":9223372036854775808,\"note\":1}", "field id must be a whole number"),
                        Map.entry("{\"id\":1,\"id\":2}", "field id is given twice"),
                        Map.entry("{\"id\":1,\"nite\":2}", "unknown field nite; did you mean note?"),
                        Map.entry("{\"id\":1,\"note\":1,\"at\":\"2027-02-30T00:00:00Z\"}", "field at must be a time"),
                        Map.entry("{\"id\":1,\"note\":1,\"count\":\"many\"}", "field count must be a number"),
                        Map.entry(
                                "{\"id\":1,\"note\":\"" + "x".repeat(70_000) + "\"}",
                                "field note takes the event past"),
                        Map.entry("{\"id\":1,\"note\":" + "[".repeat(5_000), "item 1: not valid JSON"),
                        Map.entry("7", "item 1: an event must be an object"),
                        Map.entry("{\"id\":1,\"note\":1}] [", "goes on after its array"))
                .forEach((event, problem) -> assertThatThrownBy(() -> parse("[{\"id\":1,\"note\":1}," + event + "]"))
                        .isInstanceOf(Declined.class)
                        .hasMessageContaining(problem));
    }

    @Example
    void timesAreReadAsApplicationsWriteThem() {
        for (String time : List.of(
                "2027-01-02T09:30:00Z",
                "2027-01-02 09:30:00 UTC",
                "2027-01-02 09:30:00.999999",
                "2027-01-02T09:30Z",
                "2027-01-02 11:30:00 +0200",
                "2027-01-02 11:30:00+02",
                "2027-01-01T23:00:00.1-10:30")) {
            assertThat(IsoTime.parse(time).map(IsoTime::format)).as(time).contains("2027-01-02T09:30:00Z");
        }
        assertThat(IsoTime.parse("2027-01-02").map(IsoTime::format)).contains("2027-01-02T00:00:00Z");
        assertThat(IsoTime.parse("2027-01-02T09:30:07.9").map(IsoTime::format)).contains("2027-01-02T09:30:07Z");
        for (String text : List.of(
                "",
                "infinity",
                "2027-01-02T",
                "2027-01-02T09:30:00.",
                "2027-01-02T24:00",
                "2027-01-02 09:30 CET",
                "0044-03-15T12:00:00 BC")) {
            assertThat(IsoTime.parse(text)).as(text).isEmpty();
        }
    }
}
