package floodmark;

import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;

/**
 * What has been judged.
 *
 * @param byReason each reason that has been given, and how often
 * @param replays runs of repeats: one restart of a connector counts once in each partition that it touches
 * @param rewinds rewind alarms, counted in the same way
 */
public record Counters(Map<Reason, Long> byReason, long replays, long rewinds) {
    static Counters read(Decoder from) {
        Map<Reason, Long> byReason = new EnumMap<>(Reason.class);
        for (int left = from.count(); left > 0; left--) {
            byReason.put(Reason.numbered(from.count()), from.unsigned());
        }
        return new Counters(Collections.unmodifiableMap(byReason), from.unsigned(), from.unsigned());
    }
}
