package io.tidemark.web;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import io.tidemark.base.Json;
import io.tidemark.base.Refusal;
import io.tidemark.base.Spelling;
import io.tidemark.run.Options;
import jakarta.ws.rs.BadRequestException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The bodies of the API's requests: the flags of the commands. A missing body is the same as {@code {}}. */
public final class Requests {
    private static final String NO_OBJECT = "the body is not a JSON object";

    private Requests() {}

    /** Whatever its content type, so that {@code curl -d} and a bare POST both work. An unknown key is an error. */
    static <T> T read(String body, Class<T> type) {
        try {
            T request = Json.MAPPER
                    .readerFor(type)
                    .with(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                    .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                    .readValue(body.isBlank() ? "{}" : body);
            if (request == null) {
                throw new BadRequestException(NO_OBJECT);
            }
            return request;
        } catch (JsonProcessingException e) {
            throw new BadRequestException(describe(e));
        }
    }

    @Schema(name = "RunOptions")
    public record Run(
            boolean again,
            boolean force,
            @Nullable String from,
            @Nullable String to,
            boolean noSwap,
            boolean promote,
            boolean revert,
            @Nullable List<String> partition) {
        Options options() {
            if (noSwap && promote) {
                throw new Refusal("no_swap and promote exclude each other");
            }
            Map<String, String> given =
                    switches(Map.of("force", force, "no_swap", noSwap, "promote", promote, "revert", revert));
            if (partition != null && !partition.isEmpty()) {
                given.put("partition", String.join(",", partition));
            }
            if (from != null) {
                given.put("from", from);
            }
            if (to != null) {
                given.put("to", to);
            }
            return new Options(given);
        }
    }

    public record Verify(boolean repair, boolean force, boolean background) {
        Options options() {
            return new Options(switches(Map.of("repair", repair, "force", force)));
        }
    }

    /** For an errand that has no other flag. */
    public record Errand(boolean background) {}

    private static String describe(JsonProcessingException failure) {
        return switch (failure) {
            case UnrecognizedPropertyException unknown ->
                "unknown key " + unknown.getPropertyName()
                        + Spelling.hint(
                                unknown.getPropertyName(),
                                unknown.getKnownPropertyIds().stream()
                                        .map(String::valueOf)
                                        .toList());
            case MismatchedInputException wrong
            when !wrong.getPath().isEmpty() ->
                wrong.getPath().stream()
                                .map(JsonMappingException.Reference::getFieldName)
                                .filter(Objects::nonNull)
                                .collect(Collectors.joining("."))
                        + " has a value of the wrong type";
            default -> NO_OBJECT;
        };
    }

    /** An option is on by being there, whatever its value. */
    private static Map<String, String> switches(Map<String, Boolean> all) {
        Map<String, String> on = new HashMap<>();
        all.forEach((name, set) -> {
            if (set) {
                on.put(name, "true");
            }
        });
        return on;
    }
}
