//! What outlasts a session.

use std::cell::RefCell;
use std::collections::BTreeSet;

use floodmark_common::schemas::Schemas;
use floodmark_host::dedup::Settings;

use crate::cluster::{Cluster, Partition};
use crate::metrics::Metrics;
use crate::register::Register;
use crate::route::Route;

pub struct Relay {
    pub cluster: Cluster,
    pub route: Route,
    pub settings: Settings,
    pub schemas: RefCell<Schemas>,
    pub state_topic: String,
    pub creates_topics: bool,
    pub is_dry_run: bool,
    pub metrics: Metrics,
    pub register: RefCell<Register>,
    /// The partitions whose log has been replaced since the relay read it.
    pub rewritten: RefCell<BTreeSet<Partition>>,
}
