package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.base.Json;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A key and its snapshot, packed.
 *
 * @param since when it was accepted or last replayed; its age counts from here
 * @param attempts failed calls since then
 */
@SuppressWarnings("ArrayRecordComponent") // never compared
record Event(Id id, Layout layout, byte[] values, long since, int attempts, int replays) {
    static final int FORMAT = 1;

    /** The stream entry that brought the event, and its place in that entry. */
    record Id(long millis, long sequence, int place) {
        @Override
        public String toString() {
            return millis + "_" + sequence + "_" + place;
        }
    }

    /** Reads the events of a stream entry, which has their values alone. */
    static List<Event> arrivals(byte[] packed, Layout layout, long millis, long sequence) {
        List<Event> events = new ArrayList<>();
        for (Unpacker in = new Unpacker(packed); in.hasMore(); ) {
            byte[] values = in.values(layout.fields().size());
            events.add(new Event(new Id(millis, sequence, events.size()), layout, values, millis, 0, 0));
        }
        return events;
    }

    /** Reads events that were written by {@link #pack}, one after another. */
    static List<Event> unpack(byte[] packed, IntFunction<Layout> layouts) {
        List<Event> events = new ArrayList<>();
        for (Unpacker in = new Unpacker(packed); in.hasMore(); ) {
            requireFormat(in.number());
            Layout layout = layouts.apply(in.smallNumber());
            Id id = new Id(in.number(), in.number(), in.smallNumber());
            long since = id.millis() + in.number();
            int attempts = in.smallNumber();
            int replays = in.smallNumber();
            events.add(new Event(id, layout, in.values(layout.fields().size()), since, attempts, replays));
        }
        return events;
    }

    static void requireFormat(long format) {
        if (format != FORMAT) {
            throw Unpacker.damaged("its format is " + format + "; run the release that wrote it");
        }
    }

    void pack(Packer out) {
        for (long number : new long[] {
            FORMAT, layout.id(), id.millis(), id.sequence(), id.place(), since - id.millis(), attempts, replays
        }) {
            out.number(number);
        }
        out.write(values, 0, values.length);
    }

    /** The key as plain text. */
    String key() {
        byte[] json = new Unpacker(values).value();
        if (json == null) {
            throw Unpacker.damaged("it has no key");
        }
        return text(new String(json, UTF_8));
    }

    /** The JSON of each field of the layout, or null if the event left it out. */
    List<byte @Nullable []> unpacked() {
        Unpacker in = new Unpacker(values);
        List<byte @Nullable []> json = new ArrayList<>(layout.fields().size());
        while (in.hasMore()) {
            json.add(in.value());
        }
        return json;
    }

    /** Whether it has a value for each field of its layout. */
    boolean isWhole() {
        for (Unpacker in = new Unpacker(values); in.hasMore(); ) {
            if (!in.skipValue()) {
                return false;
            }
        }
        return true;
    }

    /** A JSON string's content, or any other value's own text. */
    static String text(String json) {
        if (!json.startsWith("\"") || json.length() < 2) {
            return json;
        }
        try {
            return json.contains("\\") ? Json.read(json, String.class) : json.substring(1, json.length() - 1);
        } catch (UncheckedIOException e) {
            throw Unpacker.damaged("a text has a bad escape");
        }
    }

    Event failedAgain() {
        return new Event(id, layout, values, since, attempts + 1, replays);
    }

    Event replayed(long now) {
        return new Event(id, layout, values, Math.max(now, since), 0, replays + 1);
    }
}
