package io.tidemark.webhook;

/** A delivery with all that its request needs. */
@SuppressWarnings("ArrayRecordComponent") // never compared
record Call(Delivery delivery, Endpoint endpoint, byte[] body) {
    Lane lane() {
        return delivery.lane();
    }
}
