package io.tidemark.webhook;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import io.tidemark.base.Fault;
import io.tidemark.base.Json;
import io.tidemark.run.Reject;
import io.tidemark.run.Step;
import io.tidemark.webhook.EventParser.Batch;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Turns events into rejects, and puts them back in the queue, where limits, rests and retries apply as to any other. */
final class Replay {
    /** A reject's payload, which needs nothing from Redis to be read. */
    record Saved(String endpoint, List<String> fields, String event) {}

    private record Destination(String endpoint, List<String> fields) {}

    private Replay() {}

    /** Each replay fails under a key of its own, so closing the reject that it came from cannot close its successor. */
    static Reject reject(Event event, String endpoint, String cause) {
        Packer packed = new Packer();
        event.pack(packed);
        String key = Ascii.truncate(event.key(), 200, "...") + " event " + event.id()
                + (endpoint.equals(Lane.UNROUTED) ? "" : " to " + endpoint)
                + (event.replays() == 0 ? "" : " replay " + event.replays());
        String encoded = Base64.getEncoder().encodeToString(packed.take());
        return new Reject(
                key, "", cause, Json.write(new Saved(endpoint, event.layout().fields(), encoded)));
    }

    static void requeue(Inbox inbox, Step step, List<Reject> rejects) {
        Map<Destination, List<Reject>> groups = new LinkedHashMap<>();
        for (Reject reject : rejects) {
            Saved saved = Json.read(reject.payload(), Saved.class);
            groups.computeIfAbsent(new Destination(saved.endpoint(), saved.fields()), _ -> new ArrayList<>())
                    .add(reject);
        }
        groups.forEach((destination, group) -> {
            for (List<Reject> part : Lists.partition(group, 100)) {
                requeue(inbox, destination, part);
                part.forEach(reject -> step.resolve(reject.key()));
                step.save();
            }
        });
    }

    private static void requeue(Inbox inbox, Destination destination, List<Reject> rejects) {
        Layout layout = Layout.of(destination.fields());
        List<byte[]> entries = new ArrayList<>();
        for (Reject reject : rejects) {
            byte[] packed = Base64.getDecoder()
                    .decode(Json.read(reject.payload(), Saved.class).event());
            Packer entry = new Packer();
            Event.unpack(packed, _ -> layout)
                    .getFirst()
                    .replayed(System.currentTimeMillis())
                    .pack(entry);
            entries.add(entry.take());
        }
        try {
            inbox.replay(layout, destination.endpoint(), new Batch(entries, entries.size()));
        } catch (Declined full) {
            throw Fault.lasting(full.getMessage() + "; the remaining rejects stay open until it has room");
        }
    }
}
