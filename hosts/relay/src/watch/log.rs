//! Gives each message its time, as text or as JSON.

use floodmark_common::report::{self, Facts};
use jiff::Timestamp;
use serde_json::json;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn begin(format: Format) {
    report::log_with(match format {
        Format::Text => |message, _| format!("{:.3} {message}", Timestamp::now()),
        Format::Json => |message, facts| as_json(Timestamp::now(), message, facts),
    });
}

fn as_json(time: Timestamp, message: &str, facts: &Facts<'_>) -> String {
    let (level, message) = match message.split_once(": ") {
        Some((level @ ("warning" | "error"), rest)) => (level, rest),
        _ => ("info", message),
    };
    let facts = String::from_iter(facts.iter().map(|(name, value)| format!(",{}:{value}", json!(name))));
    format!(r#"{{"time":"{time:.3}","level":"{level}","message":{}{facts}}}"#, json!(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_several_lines_is_one_object() {
        assert_eq!(
            as_json(Timestamp::UNIX_EPOCH, "error: \"a\": b\n  c", &[("repeats", "7".into())]),
            r#"{"time":"1970-01-01T00:00:00.000Z","level":"error","message":"\"a\": b\n  c","repeats":7}"#
        );
    }
}
