//! The modules take the component's named settings.

use floodmark::{dedup, named};
use floodmark_brokers::{Broker, Settings};

#[test]
fn the_component_and_the_brokers_read_one_table() {
    let mut component = dedup::Settings::default();
    let given = [("ignore", "/a, /b"), ("position", "/n")].map(|(name, value)| (name.into(), value.into()));
    named::settings::apply(&mut component, &given).unwrap();
    assert_eq!(component.identity.ignored().len(), 2);
    let fluvio = Settings::parse(Broker::Fluvio, [("ignore", "/a,/b"), ("position", "/n")]);
    let redpanda = Settings::parse(Broker::Redpanda, [("FLOODMARK_IGNORE", "/a,/b"), ("FLOODMARK_POSITION", "/n")]);
    for broker in [fluvio, redpanda] {
        assert_eq!(broker.unwrap().filter.identity, component.identity);
    }
}

#[test]
fn a_module_has_no_setting_that_needs_a_store() {
    assert!(Settings::parse(Broker::Fluvio, [("reread-depth", "5")]).is_err());
}
