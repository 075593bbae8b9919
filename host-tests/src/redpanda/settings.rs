//! What a deploy and the cluster's configuration decide.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

/// The broker's own rate of exchange between time and fuel.
const FUEL_PER_MS: u64 = 2_000_000;
const MAX_OUTPUT_TOPICS: usize = 8;
const MAX_VARIABLES: usize = 128;
const MAX_NAME_BYTES: usize = 128;
const MAX_VALUE_BYTES: usize = 2048;

/// How a transform is deployed. The default is a stock cluster, with the topics `input` and `output`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The topic that the transform reads.
    pub input_topic: String,
    /// The topics that it may write. A write that names none goes to the first.
    pub output_topics: Vec<String>,
    /// What `rpk transform deploy --var` sets.
    pub variables: BTreeMap<String, String>,
    /// `data_transforms_per_function_memory_limit`.
    pub memory_limit_bytes: usize,
    /// `data_transforms_runtime_limit_ms`: the allowance for starting, and for each record. It is counted in fuel.
    pub runtime_limit_ms: u64,
    /// The output topics' `max.message.bytes`.
    pub max_batch_bytes: usize,
    /// The processor splits what a module writes into batches that fit, as it does from 25.1 on.
    pub splits_batches: bool,
    /// The registry's Avro schemas by id, or `None` for a broker without a registry.
    pub schemas: Option<BTreeMap<i32, String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            input_topic: "input".into(),
            output_topics: vec!["output".into()],
            variables: BTreeMap::new(),
            memory_limit_bytes: 2 << 20,
            runtime_limit_ms: 3_000,
            max_batch_bytes: 1 << 20,
            splits_batches: true,
            schemas: None,
        }
    }
}

impl Settings {
    /// Adds an environment variable.
    pub fn var(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Refuses what a deploy would.
    pub(super) fn check(&self) -> Result<()> {
        let topics = self.output_topics.len();
        ensure!((1..=MAX_OUTPUT_TOPICS).contains(&topics), "{topics} output topics; expected 1 to {MAX_OUTPUT_TOPICS}");
        ensure!(self.variables.len() <= MAX_VARIABLES, "more than {MAX_VARIABLES} variables");
        let fits = |text: &str, max| (1..=max).contains(&text.len()) && !text.contains(|c: char| c.is_ascii_control());
        for (name, value) in &self.variables {
            ensure!(!name.starts_with("REDPANDA_"), "variable {name}: the prefix REDPANDA_ is reserved");
            ensure!(
                fits(name, MAX_NAME_BYTES) && !name.contains('='),
                "variable {name:?}: a name has 1 to {MAX_NAME_BYTES} bytes, without `=` or control characters"
            );
            ensure!(
                fits(value, MAX_VALUE_BYTES),
                "variable {name}: a value has 1 to {MAX_VALUE_BYTES} bytes, without control characters"
            );
        }
        Ok(())
    }

    pub(super) fn fuel_per_record(&self) -> u64 {
        self.runtime_limit_ms.saturating_mul(FUEL_PER_MS)
    }

    /// The module's environment, as `NAME=value`.
    pub(super) fn environment(&self) -> Vec<String> {
        let given = self.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let outputs = self.output_topics.iter().enumerate().map(|(n, to)| format!("REDPANDA_OUTPUT_TOPIC_{n}={to}"));
        given.chain([format!("REDPANDA_INPUT_TOPIC={}", self.input_topic)]).chain(outputs).collect()
    }
}
