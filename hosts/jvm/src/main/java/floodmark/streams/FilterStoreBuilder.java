package floodmark.streams;

import floodmark.Schemas;
import floodmark.Settings;
import java.util.Map;
import org.apache.kafka.streams.state.StoreBuilder;

/** Builds each task's store, which always has a changelog and never a cache. */
record FilterStoreBuilder(String name, Settings settings, Schemas schemas) implements StoreBuilder<FilterStore> {
    @Override
    public FilterStore build() {
        return new FilterStore(name, settings, schemas);
    }

    @Override
    public Map<String, String> logConfig() {
        return Map.of();
    }

    @Override
    public boolean loggingEnabled() {
        return true;
    }

    @Override
    public StoreBuilder<FilterStore> withCachingDisabled() {
        return this;
    }

    @Override
    public StoreBuilder<FilterStore> withCachingEnabled() {
        throw new UnsupportedOperationException("a cache would change the order of the filter's writes");
    }

    @Override
    public StoreBuilder<FilterStore> withLoggingEnabled(Map<String, String> config) {
        throw new UnsupportedOperationException("the filter's changelog takes no settings");
    }

    @Override
    public StoreBuilder<FilterStore> withLoggingDisabled() {
        throw new UnsupportedOperationException("the filter needs its changelog");
    }
}
