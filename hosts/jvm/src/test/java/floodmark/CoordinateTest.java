package floodmark;

import static floodmark.FilterTest.assertSays;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class CoordinateTest {
    private static List<JsonNode> vectors(String name) {
        String text = Recording.text(Recording.DATA.resolve("vectors/" + name + ".jsonl"));
        assertFalse(text.isBlank());
        return text.lines().map(Recording::json).toList();
    }

    private static Coordinate decode(JsonNode text) {
        return Coordinate.decode(text.asText()).coordinate();
    }

    @Test
    void readsAndWritesVenicesTexts() {
        for (JsonNode vector : vectors("coordinates")) {
            String text = vector.get("text").asText();
            Coordinate.Decoded decoded = Coordinate.decode(text);
            assertEquals(vector.get("version").asInt(), decoded.version());
            assertEquals(Optional.empty(), decoded.warning());
            assertEquals(vector.get("display").asText(), decoded.coordinate().toString());
            assertEquals(vector.get("store").asText(), decoded.coordinate().storeName());
            assertEquals(text, decoded.coordinate().encode(decoded.version()));
            assertEquals(text, Coordinate.jsonToText(Coordinate.textToJson(text)));
        }
    }

    @Test
    void comparesAsVeniceDoes() {
        for (JsonNode vector : vectors("comparisons")) {
            Coordinate a = decode(vector.get("a"));
            Coordinate b = decode(vector.get("b"));
            if (vector.path("result").isInt()) {
                assertEquals(vector.get("result").asInt(), a.compare(b));
            } else {
                assertSays(InvalidException.class, "", () -> a.compare(b));
            }
            assertEquals(vector.get("equal").asBoolean(), a.equals(b));
        }
    }

    @Test
    void isValueWhoseSequenceIdDoesNotCount() {
        Coordinate seventh = Coordinate.of("orders_v3", 0, 7);
        assertEquals(1, new HashSet<>(List.of(seventh, seventh.withSequenceId(4))).size());
        assertEquals(4, Coordinate.decode(seventh.withSequenceId(4).encode()).coordinate().sequenceId().orElseThrow());
        assertNotEquals(seventh.stableHash(), Coordinate.of("orders_v3", 0, Coordinate.End.LATEST).stableHash());
    }

    @Test
    void keepsPluginsPosition() {
        Coordinate.Position position = new Coordinate.Plugin(-42, new byte[] {-1, 0});
        String text = Coordinate.of("t", 0, position).withFactory("a.Factory").encode();
        assertEquals(position, Coordinate.decode(text).coordinate().position());
        assertEquals(Optional.of("a.Factory"), Coordinate.decode(text).coordinate().factory());
    }

    @Test
    void refusesWhatIsNoCoordinate() {
        assertSays(InvalidException.class, "-2", () -> Coordinate.of("t", 0, -2));
        assertSays(InvalidException.class, "259", () -> Coordinate.of("t", 0, 1).encode(259));
        assertSays(InvalidException.class, "coordinate", () -> Coordinate.decode("nonsense"));
    }
}
