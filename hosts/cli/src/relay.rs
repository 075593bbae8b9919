//! `floodmark relay`, which is a crate of its own. A build without the relay answers its flags with the way out.

#[cfg(feature = "network")]
pub use floodmark_relay::{Address, Arguments, run, with_instance};

#[cfg(not(feature = "network"))]
pub use self::absent::{Address, Arguments, run, with_instance};

#[cfg(not(feature = "network"))]
mod absent {
    use anyhow::{Result, bail};
    use floodmark_host::Instance;
    use floodmark_host::stores::Access;

    const NO_RELAY: &str = "this build has no relay, and cannot reach Kafka\n  `make build` gives the whole program";

    /// Copy Kafka topics without their repeats; not in this build, so run `make build`
    #[derive(Debug, clap::Args)]
    pub struct Arguments {
        #[arg(hide = true, allow_hyphen_values = true)]
        flags: Vec<String>,
    }

    #[derive(Debug, clap::Args)]
    pub struct Address {
        #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true, alias = "group")]
        brokers: Vec<String>,
    }

    impl Address {
        pub fn state_topic(&self) -> Result<String> {
            bail!(NO_RELAY)
        }
    }

    pub fn run(_: &Arguments) -> Result<()> {
        bail!(NO_RELAY)
    }

    pub fn with_instance<T>(_: &Address, _: Access, _: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        bail!(NO_RELAY)
    }
}
