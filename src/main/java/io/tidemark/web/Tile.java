package io.tidemark.web;

import io.tidemark.run.ledger.Past;

/** One square of the map of a run's units. */
public record Tile(Past.Units units) {
    public String look() {
        if (units.held() > 0) {
            return "held";
        }
        if (units.owned() > 0) {
            return "working";
        }
        if (units.done() == units.units()) {
            return "done";
        }
        return units.done() > 0 || units.rows() > 0 ? "begun" : "waiting";
    }

    public String title() {
        return units.units() == 1
                ? "%s: %s, %,d rows".formatted(units.first(), look(), units.rows())
                : "%s to %s: %d of %d done, %,d rows"
                        .formatted(units.first(), units.last(), units.done(), units.units(), units.rows());
    }
}
