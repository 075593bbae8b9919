package floodmark;

import java.util.List;

/** Finds the schemas of Avro and Protobuf records. Without one, such records pass as {@code unknown-schema}. */
@FunctionalInterface
public interface Schemas {
    /**
     * Returns a schema's text, after any that it refers to, or an empty list if there is none. Answers are cached.
     * If this throws, or gives a text that is no schema, the caller gets that error after a rollback.
     *
     * @param id a decimal number, or a GUID in lower case
     * @param subject {@code TOPIC-value} or {@code TOPIC-key}, or null if the record has no topic
     */
    List<String> fetch(String id, String subject);
}
