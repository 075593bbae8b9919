//! Sets a relay up, and runs one session after another.

use std::thread;
use std::time::Duration;

use anyhow::Result;
use floodmark_common::schemas::Schemas;
use floodmark_common::{report, signals, state};

use crate::arguments::Arguments;
use crate::cluster::Cluster;
use crate::metrics::Metrics;
use crate::relay::Relay;
use crate::route::{Route, Selection};
use crate::session::Session;
use crate::{http, poll_loop, setback, topics};

const PAUSE_AFTER_SETBACK: Duration = Duration::from_secs(1);

/// Relays until a signal comes, or a failure that needs a person.
pub fn run(arguments: &Arguments) -> Result<()> {
    let relay = set_up(arguments)?;
    let error = run_sessions(&relay);
    if !error.is::<signals::Stopped>() {
        return Err(state::name_in(setback::with_cure(error), Some(&relay.state_topic)));
    }
    let dry_run =
        if relay.is_dry_run { "dry run: all records were written and no state was stored; else " } else { "" };
    let totals = relay.metrics.update(|figures| figures.totals());
    report::say(format_args!("{dry_run}{}", report::closing_summary(&totals, relay.settings.sink)));
    Ok(())
}

fn set_up(arguments: &Arguments) -> Result<Relay> {
    let mut settings = arguments.filter.settings()?;
    // Offsets are committed with the state, so no record is ever read again.
    (settings.truncates_by_partition, settings.reread_depth) = (true, 0);
    let state_topic = arguments.address.state_topic()?;
    let (from, excluded) =
        (Selection::parse("--from", &arguments.from)?, Selection::parse("--exclude", &arguments.exclude)?);
    let route = Route::new(from, excluded, arguments.to.clone(), arguments.dropped.clone(), &state_topic)?;
    let schemas = Schemas::open(&arguments.schemas)?.into();
    report::warn_if_lossy(settings.strategy);
    signals::watch()?;
    let metrics = Metrics::default();
    metrics.update(|figures| figures.window = settings.window);
    if let Some(address) = &arguments.metrics {
        report::say(format_args!("metrics are at http://{}/metrics", http::serve(address, &metrics)?));
    }
    let cluster = Cluster::connect(&arguments.address)?;
    // Later on, a topic that is missing is waited for: it may be about to be made again.
    topics::check_named_inputs(&route, &cluster.describe(&route.named).map_err(setback::with_cure)?)?;
    let (creates_topics, is_dry_run) = (arguments.create_topics, arguments.dry_run);
    let (register, rewritten) = Default::default();
    Ok(Relay {
        cluster,
        route,
        settings,
        schemas,
        state_topic,
        creates_topics,
        is_dry_run,
        metrics,
        register,
        rewritten,
    })
}

/// Returns the signal or the failure that has ended the relay.
fn run_sessions(relay: &Relay) -> anyhow::Error {
    loop {
        match signals::check().and_then(|()| poll_loop::run(&Session::open(relay)?)) {
            Ok(()) => report::say("the input topics have changed"),
            Err(error) if setback::is_setback(&error) => {
                report::say(format_args!("warning: {}; starting over from the last commit", setback::spell(&error)));
                relay.metrics.update(|figures| (figures.setbacks, figures.last_at_work) = (figures.setbacks + 1, None));
                thread::sleep(PAUSE_AFTER_SETBACK);
            }
            Err(error) => return error,
        }
    }
}
