package io.tidemark.webhook;

import java.util.List;

/**
 * The Redis keys of one job. They share a hash slot, so that one script can check the cap and store a whole request
 * on a cluster too. None has an expiry, so a {@code volatile-} policy evicts none.
 */
record QueueKeys(String installation, String job) {
    /** Names the keys and the clock, and keeps rates as counts that fade over a minute. */
    static final String PRELUDE = """
            local state, arrivals, layouts, parcels, index = unpack(KEYS)
            local time = redis.call('TIME')
            local now = time[1] * 1000 + math.floor(time[2] / 1000)
            local function number(field)
              return tonumber(redis.call('HGET', state, field)) or 0
            end
            local function faded(name)
              return number(name) * math.exp(math.min(0, number(name .. '_at') - now) / 60000)
            end
            local function tally(name, events)
              redis.call('HSET', state, name, faded(name) + events, name .. '_at', now)
            end
            """;

    /** What an event adds to the backlog's bytes beyond its values: its id and its bookkeeping. */
    static final int EVENT_OVERHEAD = 16;

    List<String> all() {
        return List.of(state(), named("arrivals"), layouts(), parcels(), index());
    }

    /** A hash of counters, and the owner's fencing number. */
    String state() {
        return named("state");
    }

    /** A hash from a layout's id to its field names. */
    String layouts() {
        return named("layouts");
    }

    /** A hash from a parcel's number to its packed events. */
    String parcels() {
        return named("parcels");
    }

    /** A hash that says which endpoint is owed what, and which are resting. */
    String index() {
        return named("index");
    }

    private String named(String name) {
        return "tidemark:{" + installation + ":" + job + "}:" + name;
    }
}
