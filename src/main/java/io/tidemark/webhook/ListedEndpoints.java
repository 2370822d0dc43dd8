package io.tidemark.webhook;

import com.google.common.collect.Maps;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The endpoints of the job file. Each gets every event. */
record ListedEndpoints(List<String> listed, Map<String, Endpoint> byId) implements Endpoints {
    static ListedEndpoints of(List<EndpointSpec> specs) {
        return new ListedEndpoints(
                specs.stream().map(EndpointSpec::id).toList(),
                specs.stream().collect(Collectors.toMap(EndpointSpec::id, EndpointSpec::endpoint)));
    }

    @Override
    public Function<Event, Found<List<String>>> route(Collection<Event> events) {
        return _ -> new Found.Present<>(listed);
    }

    @Override
    public Map<String, Found<Endpoint>> find(Collection<String> ids) {
        return Maps.toMap(ids, id -> {
            Endpoint endpoint = byId.get(id);
            return endpoint == null ? new Found.Broken<>(REMOVED) : new Found.Present<>(endpoint);
        });
    }

    @Override
    public boolean knows(String id) {
        return byId.containsKey(id);
    }
}
