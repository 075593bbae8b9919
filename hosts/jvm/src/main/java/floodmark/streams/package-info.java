/** A filter for Kafka Streams. Start with {@link floodmark.streams.StreamsFilter}. */
package floodmark.streams;
