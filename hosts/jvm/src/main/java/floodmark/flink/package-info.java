/** A filter for Flink's DataStream API, with its state in checkpoints. Begin with {@link FlinkFilter}. */
package floodmark.flink;
