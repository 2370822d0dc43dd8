package io.tidemark.webhook;

import io.tidemark.webhook.Parcel.Ticket;

/** One event on its way to one endpoint, and its place in the ticket's parcel. */
record Delivery(Ticket ticket, int place, Event event) {
    Lane lane() {
        return ticket.lane;
    }
}
