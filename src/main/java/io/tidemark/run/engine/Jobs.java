package io.tidemark.run.engine;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.MapMaker;
import io.quarkus.arc.All;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.base.Setting;
import io.tidemark.base.Spelling;
import io.tidemark.run.Job;
import io.tidemark.run.Kind;
import io.tidemark.run.jobfile.JobFile;
import io.tidemark.run.ledger.JobRow;
import io.tidemark.run.ledger.Ledger;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The jobs that this process knows: those of its job file, and those that commands defined and the ledger keeps. */
@Singleton
public class Jobs {
    public static final Path DEFAULT_FILE = Path.of("tidemark.yaml");

    private static final int LARGEST_FILE = 1 << 20;

    private final Ledger ledger;
    private final JobFile reader;
    private final Map<Job, String> adHocKeys = new MapMaker().weakKeys().makeMap();
    private volatile Map<String, Job> inFile = new ConcurrentHashMap<>();
    private volatile Optional<Path> file = Optional.empty();

    Jobs(@All List<Kind<?>> kinds, Ledger ledger) {
        this.ledger = ledger;
        this.reader = new JobFile(kinds, this::get);
    }

    /** Reads the job file: the one given, that of the setting, or tidemark.yaml if it exists. */
    public void load(Optional<Path> given) {
        file = named(given).or(() -> Optional.of(DEFAULT_FILE).filter(Files::exists));
        file.ifPresent(path -> inFile = reader.read(path.toString(), contentOf(path), System.getenv()));
    }

    /** The file that the flag names, or else the setting. */
    public static Optional<Path> named(Optional<Path> given) {
        return given.or(() -> Setting.JOBS.value().map(Path::of));
    }

    public boolean hasFile() {
        return file.isPresent();
    }

    /** Refuses if there is no job file. */
    public void requireFile() {
        if (!hasFile()) {
            throw new Refusal("there is no job file: write " + DEFAULT_FILE + ", or name one with --jobs or "
                    + Setting.JOBS.variable());
        }
    }

    /** In the file's order. */
    public Collection<Job> inFile() {
        return inFile.values();
    }

    public Optional<Job> find(String name) {
        // Only a job that a command defined has a colon in its name.
        return name.contains(":") ? fromLedger(name) : Optional.ofNullable(inFile.get(name));
    }

    public Job get(String name) {
        return find(name).orElseThrow(() -> unknown(name));
    }

    Refusal unknown(String name) {
        if (!name.contains(":")) {
            requireFile();
        }
        return new Refusal(
                "there is no job " + name + (name.contains(":") ? "" : Spelling.hint(name, inFile.keySet())));
    }

    /** A job from keys as the job file would have them. Its first run stores them in the ledger. */
    public Job adHoc(String name, Map<String, Object> keys) {
        return adHoc(name, Json.write(keys));
    }

    /** The keys to store for a job that is in no file. */
    Optional<String> keysOf(Job job) {
        return Optional.ofNullable(adHocKeys.get(job));
    }

    private Job adHoc(String name, String keys) {
        Job job = reader.adHoc(name, Json.read(keys, JsonNode.class));
        adHocKeys.put(job, keys);
        return job;
    }

    private Optional<Job> fromLedger(String name) {
        return ledger.read(() -> JobRow.<JobRow>findByIdOptional(name).map(row -> row.keys), Optional.<String>empty())
                .map(keys -> adHoc(name, keys));
    }

    private static byte[] contentOf(Path path) {
        try (InputStream in = Files.newInputStream(path)) {
            byte[] content = in.readNBytes(LARGEST_FILE + 1);
            if (content.length > LARGEST_FILE) {
                throw new Refusal("the job file " + path + " is over the limit of 1 MB");
            }
            return content;
        } catch (NoSuchFileException e) {
            throw new Refusal("the job file " + path + " does not exist");
        } catch (IOException e) {
            throw new Refusal("cannot read the job file " + path + ": " + e);
        }
    }
}
