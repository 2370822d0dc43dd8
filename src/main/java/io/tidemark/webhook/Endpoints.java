package io.tidemark.webhook;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Who gets an event, and how to reach them now. An endpoint's id is fit to show. */
sealed interface Endpoints permits ListedEndpoints, TableEndpoints {
    String REMOVED = "the endpoint is no longer in the job file; a retry goes to the present endpoints";

    static Endpoints of(WebhookSpec spec, Source source) {
        EndpointSpec first = spec.endpoints().getFirst();
        return first.isTable() ? TableEndpoints.of(first, source) : ListedEndpoints.of(spec.endpoints());
    }

    /** The ids of all endpoints if the job file lists them, and otherwise none. */
    List<String> listed();

    /** The ids of each event's endpoints. */
    Function<Event, Found<List<String>>> route(Collection<Event> events);

    /** An entry for each id. An endpoint is missing if its owner has deleted it, and wants no more events. */
    Map<String, Found<Endpoint>> find(Collection<String> ids);

    /** Whether an endpoint with this id could exist under the present definition. */
    boolean knows(String id);
}
