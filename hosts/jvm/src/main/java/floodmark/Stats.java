package floodmark;

/**
 * An open filter's figures.
 *
 * @param counters since the state began, with what is not yet committed
 * @param remembered the number of changes in the window
 * @param window the most that the window holds
 */
public record Stats(Counters counters, int remembered, int window) {
}
