/**
 * Takes the repeats out of change-data-capture streams, and never a real change.
 *
 * <p>Start with {@link floodmark.Filter}. {@link floodmark.View} and {@link floodmark.Tracker} keep watermarks, and
 * {@link floodmark.Coordinate} says where a record sits in its broker's log. The rules are those of the WebAssembly
 * component that the jar carries.
 */
package floodmark;
