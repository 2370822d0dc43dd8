package io.tidemark.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.tidemark.base.Fault;
import io.tidemark.base.Json;
import io.tidemark.redis.RedisStore;
import io.tidemark.redis.Script;
import io.tidemark.run.Step;
import io.vertx.mutiny.redis.client.Command;
import io.vertx.mutiny.redis.client.Response;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The owner's side of a job's queue in Redis. Every write names the owner's fencing number and the version that it
 * builds on, so it fails after another owner's claim, and after a failover that lost earlier writes.
 */
final class QueueStore {
    /** Events from the head of the stream, by the endpoint that they are replayed to or {@link Lane#UNROUTED}. */
    record Arrivals(Map<String, List<Event>> events, Taken taken) {}

    /** The part of the stream before an id, which a commit removes. */
    record Taken(String before, long events, long bytes) {
        static final Taken NOTHING = new Taken("0-0", 0, 0);
    }

    /** What is in parcels, and what happened since the last commit. */
    record Figures(long heldEvents, long heldBytes, long heldSince, long delivered, long dropped) {}

    /** The edits of one commit. */
    static final class Edits {
        private final List<Object> arguments = new ArrayList<>();

        void append(long parcel, byte[] events) {
            arguments.addAll(List.of("append", parcel, events));
        }

        void put(String field, Object value) {
            arguments.addAll(List.of("put", field, Json.write(value)));
        }

        /** Removes a field of the index, and the parcel of that number if there is one. */
        void remove(String field) {
            arguments.addAll(List.of("remove", field, ""));
        }
    }

    private static final Pattern HEADER = Pattern.compile("(\\d{1,9})(?::(\\d{1,9})|>(.*))", Pattern.DOTALL);

    /** Each script's first write is one that Redis allows when it is out of memory, so a full Redis still drains. */
    private static final Script CLAIM = new Script(QueueKeys.PRELUDE + """
            local fence, overruled = tonumber(ARGV[1]), tonumber(ARGV[2])
            local holder = number('fence')
            if holder > fence and holder ~= overruled then
              return {holder}
            end
            redis.call('HDEL', state, 'fence')
            redis.call('HSET', state, 'fence', ARGV[1])
            return {fence, redis.call('HINCRBY', state, 'version', 1), now, number('delivered')}
            """);

    private static final Script COMMIT = new Script(QueueKeys.PRELUDE + """
            local fence, version, before, taken_events, taken_bytes, events, bytes, since, delivered, dropped = unpack(ARGV, 1, 10)
            if number('fence') ~= tonumber(fence) or number('version') ~= tonumber(version) then
              return -1
            end
            redis.call('HDEL', state, 'version')
            redis.call('HSET', state, 'version', version + 1)
            redis.call('XTRIM', arrivals, 'MINID', before)
            for i = 11, #ARGV, 3 do
              local edit, field, value = unpack(ARGV, i, i + 2)
              if edit == 'append' then
                redis.call('HSET', parcels, field, (redis.call('HGET', parcels, field) or '') .. value)
              elseif edit == 'put' then
                redis.call('HSET', index, field, value)
              else
                redis.call('HDEL', index, field)
                redis.call('HDEL', parcels, field)
              end
            end
            tally('drain', math.max(0, number('held_events') + taken_events - events))
            redis.call('HSET', state, 'held_events', events, 'held_bytes', bytes, 'held_since', since,
                       'arrived_events', number('arrived_events') - taken_events,
                       'arrived_bytes', number('arrived_bytes') - taken_bytes)
            redis.call('HINCRBY', state, 'delivered', delivered)
            redis.call('HINCRBY', state, 'dropped', dropped)
            return number('arrived_bytes')
            """);

    /** Replies with the state's version, and then the id, header and events of each entry. */
    private static final Script PEEK = new Script(QueueKeys.PRELUDE + """
            local reply, bytes, from = {number('version')}, 0, '-'
            repeat
              local entries = redis.call('XRANGE', arrivals, from, '+', 'COUNT', 8)
              for _, entry in ipairs(entries) do
                from = '(' .. entry[1]
                bytes = bytes + #entry[2][2]
                for _, part in ipairs({entry[1], entry[2][1], entry[2][2]}) do
                  reply[#reply + 1] = part
                end
              end
            until #entries < 8 or bytes > tonumber(ARGV[1]) or #reply > 30000
            return reply
            """);

    private final RedisStore redis;
    private final QueueKeys keys;
    private final Map<Integer, Layout> layouts = new HashMap<>();
    private final long fence;
    private final long clockOffset;
    private long version;
    private long delivered;
    private long arrivedBytes;

    /** Claims the queue. */
    QueueStore(RedisStore redis, QueueKeys keys, Step step) {
        this.redis = redis;
        this.keys = keys;
        fence = step.fence();
        Response claim = run(CLAIM, List.of(fence, 0));
        while (claim.size() == 1) {
            // If the unit is still ours, that higher number is from before the ledger was restored from a backup.
            step.save();
            claim = run(CLAIM, List.of(fence, claim.get(0).toLong()));
        }
        version = claim.get(1).toLong();
        clockOffset = claim.get(2).toLong() - System.nanoTime() / 1_000_000;
        delivered = claim.get(3).toLong();
    }

    /** Redis's time, which stamps the events, in milliseconds. */
    long now() {
        return System.nanoTime() / 1_000_000 + clockOffset;
    }

    /** Successful calls, ever. */
    long delivered() {
        return delivered;
    }

    /** The size of the stream at the last commit. */
    long arrivedBytes() {
        return arrivedBytes;
    }

    /** May show a field twice. */
    void readIndex(BiConsumer<String, String> reader) {
        String cursor = "0";
        do {
            Response page = Objects.requireNonNull(redis.call(Command.HSCAN, keys.index(), cursor, "COUNT", "1000"));
            cursor = page.get(0).toString();
            Response pairs = page.get(1);
            for (int i = 0; i < pairs.size(); i += 2) {
                reader.accept(text(pairs.get(i)), text(pairs.get(i + 1)));
            }
        } while (!cursor.equals("0"));
    }

    /** About so many bytes from the head of the stream. */
    Optional<Arrivals> peek(long bytes) {
        Response reply = run(PEEK, List.of(bytes));
        if (reply.get(0).toLong() != version) {
            throw overtaken();
        }
        Map<String, List<Event>> events = new HashMap<>();
        Taken taken = Taken.NOTHING;
        for (int i = 1; i < reply.size(); i += 3) {
            String[] id = reply.get(i).toString().split("-", 2);
            long sequence = Long.parseLong(id[1]);
            Matcher header = HEADER.matcher(text(reply.get(i + 1)));
            if (!header.matches()) {
                throw Unpacker.damaged("its header is unknown; run the release that wrote it");
            }
            Event.requireFormat(Long.parseLong(header.group(1)));
            byte[] packed = reply.get(i + 2).toBytes();
            List<Event> entry = header.group(2) == null
                    ? Event.unpack(packed, this::layout)
                    : Event.arrivals(
                            packed, layout(Integer.parseInt(header.group(2))), Long.parseLong(id[0]), sequence);
            events.computeIfAbsent(Objects.toString(header.group(3), Lane.UNROUTED), _ -> new ArrayList<>())
                    .addAll(entry);
            taken = new Taken(
                    id[0] + "-" + (sequence + 1),
                    taken.events() + entry.size(),
                    taken.bytes() + packed.length + (long) entry.size() * QueueKeys.EVENT_OVERHEAD);
        }
        return events.isEmpty() ? Optional.empty() : Optional.of(new Arrivals(events, taken));
    }

    /** The events of each parcel, in one round trip. */
    List<List<Event>> read(List<Parcel> parcels) {
        List<String> arguments = new ArrayList<>(List.of(keys.parcels()));
        parcels.forEach(parcel -> arguments.add(String.valueOf(parcel.number())));
        Response reply = Objects.requireNonNull(redis.call(Command.HMGET, arguments.toArray(String[]::new)));
        List<List<Event>> contents = new ArrayList<>();
        for (int i = 0; i < parcels.size(); i++) {
            Response packed = reply.get(i);
            List<Event> events = packed == null ? List.of() : Event.unpack(packed.toBytes(), this::layout);
            if (events.size() != parcels.get(i).size()) {
                throw overtaken();
            }
            contents.add(events);
        }
        return contents;
    }

    void commit(Taken taken, Edits edits, Figures figures) {
        List<Object> arguments = new ArrayList<>(List.of(
                fence,
                version,
                taken.before(),
                taken.events(),
                taken.bytes(),
                figures.heldEvents(),
                figures.heldBytes(),
                figures.heldSince(),
                figures.delivered(),
                figures.dropped()));
        arguments.addAll(edits.arguments);
        long reply = run(COMMIT, arguments).toLong();
        if (reply == -1) {
            throw overtaken();
        }
        version++;
        arrivedBytes = reply;
        delivered += figures.delivered();
    }

    private Layout layout(int id) {
        return layouts.computeIfAbsent(id, _ -> {
            Response fields = redis.call(Command.HGET, keys.layouts(), String.valueOf(id));
            if (fields == null) {
                throw Unpacker.damaged("its field names are missing from " + keys.layouts());
            }
            return new Layout(id, List.of(Json.read(text(fields), String[].class)));
        });
    }

    private Response run(Script script, List<?> arguments) {
        return redis.send(script.call(keys.all(), arguments)).await().indefinitely();
    }

    private static String text(Response reply) {
        return new String(reply.toBytes(), UTF_8);
    }

    private static Fault overtaken() {
        return Fault.passing("the queue in Redis changed hands or lost recent writes; reading it again");
    }
}
