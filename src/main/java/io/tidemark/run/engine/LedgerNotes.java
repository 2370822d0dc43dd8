package io.tidemark.run.engine;

import io.tidemark.base.Json;
import io.tidemark.run.Notes;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import io.tidemark.run.ledger.NoteTable;
import io.tidemark.run.ledger.UnitRow;
import jakarta.inject.Singleton;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Notes, kept in the ledger. */
@Singleton
class LedgerNotes implements Notes {
    private final Ledger ledger;
    private final Leases leases;

    LedgerNotes(Ledger ledger, Leases leases) {
        this.ledger = ledger;
        this.leases = leases;
    }

    @Override
    public <T> Optional<T> find(String job, String name, Class<T> type) {
        return ledger.read(() -> NoteTable.find(job, name), List.<String>of()).stream()
                .findFirst()
                .map(json -> Json.read(json, type));
    }

    @Override
    public <T> Map<String, T> all(String name, Class<T> type) {
        Map<String, T> byJob = new LinkedHashMap<>();
        ledger.read(() -> NoteTable.named(name), List.<NoteTable.Note>of())
                .forEach(note -> byJob.put(note.job(), Json.read(note.value(), type)));
        return byJob;
    }

    @Override
    public <T> List<T> startingWith(String prefix, Class<T> type) {
        return ledger.read(() -> NoteTable.startingWith(prefix), List.<String>of()).stream()
                .map(json -> Json.read(json, type))
                .toList();
    }

    @Override
    public boolean isAlive(long fence) {
        return ledger.read(() -> UnitRow.ownedWith(fence), Optional.<UnitRow>empty())
                .filter(leases::isHeld)
                .isPresent();
    }

    @Override
    public List<Claim> claims(String job) {
        return ledger
                .read(
                        () -> JobRow.<JobRow>findByIdOptional(job)
                                .map(row -> row.run)
                                .map(UnitRow::begun)
                                .orElse(List.of()),
                        List.<UnitRow>of())
                .stream()
                .map(unit -> new Claim(
                        unit.name,
                        unit.fence,
                        unit.cursor,
                        unit.owner != null && !unit.awaiting && leases.isHeld(unit)))
                .toList();
    }

    @Override
    public boolean hasLaunches(String job) {
        return ledger.read(
                () -> JobRow.<JobRow>findByIdOptional(job)
                        .filter(row -> !row.launches().isEmpty())
                        .isPresent(),
                false);
    }

    @Override
    public void forget(String job, String name, Object expected) {
        ledger.update(job, _ -> {
            if (NoteTable.find(job, name).stream()
                    .anyMatch(json -> Json.read(json, expected.getClass()).equals(expected))) {
                NoteTable.remove(job, name);
            }
        });
    }

    @Override
    public String installation() {
        return ledger.installation();
    }
}
