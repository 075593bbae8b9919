//! Where `status` and `reset` find a state.

use anyhow::Result;
use floodmark_common::state;
use floodmark_host::Instance;
use floodmark_host::stores::{self, Access};

use crate::relay;

/// The flags that name a state of any kind: a file, a Redis server, or a relay's topic.
#[derive(Debug, clap::Args)]
pub struct Location {
    /// The state: a file, or a redis:// URL; for a relay's, pass --brokers and --group
    ///
    /// Redis's password may be in FLOODMARK_REDIS_PASSWORD.
    #[arg(long, value_name = "PATH|URL", required_unless_present = "group", conflicts_with = "Address")]
    state: Option<String>,

    #[command(flatten)]
    relay: Option<relay::Address>,
}

impl Location {
    pub fn with_instance<T>(&self, access: Access, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        match &self.relay {
            Some(address) => relay::with_instance(address, access, work),
            None => state::with_instance(self.state.as_deref(), access, work),
        }
    }

    /// Returns where a relay stands in its inputs, or nothing for any other state.
    pub fn standings(&self) -> Result<Option<Vec<relay::Standing>>> {
        self.relay.as_ref().map(relay::standings).transpose()
    }

    pub fn name(&self) -> Result<String> {
        match &self.relay {
            Some(address) => address.state_topic(),
            None => Ok(stores::display_name(self.state.as_deref().unwrap_or_default())),
        }
    }
}
