//! The names of topics.

/// The topic of the register, which lists what all relays write.
pub const REGISTER_TOPIC: &str = "__floodmark_outputs";

/// What a history topic's name adds to its state topic's.
pub const HISTORY_SUFFIX: &str = "-history";

/// What the name of the topic with the map of offsets adds to it.
pub const MAP_SUFFIX: &str = "-offsets";

const MAX_TOPIC_BYTES: usize = 249;

/// Returns `text` if Kafka allows it as a topic's name.
pub fn topic_name(text: &str) -> Result<String, String> {
    let name = text.trim();
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=MAX_TOPIC_BYTES).contains(&name.len()) && name.bytes().all(is_legal) {
        Ok(name.into())
    } else {
        Err(format!("{name:?} is no topic's name, which has 1 to {MAX_TOPIC_BYTES} of a-z, A-Z, 0-9, '.', '_' and '-'"))
    }
}

/// Returns the name of the state topic that `topic` would belong to.
pub fn state_topic_of(topic: &str) -> &str {
    [HISTORY_SUFFIX, MAP_SUFFIX].iter().find_map(|suffix| topic.strip_suffix(suffix)).unwrap_or(topic)
}
