package floodmark;

import java.time.ZoneId;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What a tracker follows, and how. It is immutable: each {@code with} returns a copy. */
public final class TrackerSettings {
    private final String view;
    private final List<String> columns;
    private final Map<String, String> named;

    private TrackerSettings(String view, List<String> columns, Map<String, String> named) {
        this.view = view;
        this.columns = columns;
        this.named = named;
    }

    /** Follows a view that is partitioned by columns, such as {@code region} or {@code day(created_at)}. */
    public static TrackerSettings of(String view, String... columns) {
        return new TrackerSettings(view, List.of(columns), Map.of());
    }

    /** Says where buckets of time begin. The default is UTC. */
    public TrackerSettings withTimeZone(ZoneId zone) {
        return with("time-zone", zone.normalized().getId().replaceFirst("^Z$", "UTC"));
    }

    /** Says that a key may name several rows, so that no row is remembered. */
    public TrackerSettings withKeysNotUnique(boolean isSo) {
        return with("keys-not-unique", isSo);
    }

    /** Gathers what is left to recompute, for {@link Tracker#due}. */
    public TrackerSettings withGather(boolean isSo) {
        return with("gather", isSo);
    }

    /** Has each commit forget the watermarks that lie more than so much behind the newest change. */
    public TrackerSettings withForgetAfter(long span) {
        return with("forget-after", span);
    }

    String view() {
        return view;
    }

    static void write(Encoder to, TrackerSettings it) {
        to.text(it.view).list(it.columns, Encoder::text).named(it.named);
    }

    private TrackerSettings with(String name, Object value) {
        Map<String, String> more = new HashMap<>(named);
        more.put(name, value.toString());
        return new TrackerSettings(view, columns, more);
    }
}
