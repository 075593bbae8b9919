package floodmark;

/**
 * Something that an operator should hear of.
 *
 * @param kind such as {@code rewind} or {@code unknown-connector}
 * @param subject what it is about, such as the source
 * @param message one sentence for a log
 */
public record Notice(String kind, String subject, String message) {
}
