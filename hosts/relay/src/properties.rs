//! Reads client settings as kcat does. No message shows a value, since any may be a secret.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use floodmark_common::report;
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

/// The flags give these, or the promises rest on them.
const RESERVED: [&str; 16] = [
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "bootstrap.servers",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.protocol",
    "group.remote.assignor",
    "isolation.level",
    "metadata.broker.list",
    "partition.assignment.strategy",
    "request.required.acks",
    "transactional.id",
];

pub fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&text).with_context(|| path.display().to_string())
}

fn parse(text: &str) -> Result<Vec<(String, String)>> {
    let mut settings = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let setting = line.split_once('=').map(|(name, value)| (name.trim_end(), value.trim_start()));
        let Some((name, value)) = setting.filter(|(name, _)| is_name(name)) else {
            bail!("line {number} is not NAME=VALUE\n  write one setting on each line, as for kcat -F");
        };
        if RESERVED.contains(&name) {
            report::say(format_args!("warning: the relay sets {name} itself, so line {number} is ignored"));
            continue;
        }
        match ClientConfig::new().set(name, value).create_native_config() {
            Ok(_) => settings.push((name.into(), value.into())),
            Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..)) => {
                bail!("line {number}: there is no setting {name}\n  use librdkafka's names, not the Java client's")
            }
            Err(_) => bail!("line {number}: {name} cannot have this value\n  see librdkafka's CONFIGURATION.md"),
        }
    }
    Ok(settings)
}

/// Tells a name from a stray line of a key or a password.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_gives_the_same_settings() {
        let clean = parse("client.id=a\nsasl.password=b=#c\n").unwrap();
        assert_eq!(clean[1], ("sasl.password".into(), "b=#c".into()));
        assert_eq!(parse("\u{feff}client.id = a \r\n\r\n  # a note\r\nsasl.password=b=#c").unwrap(), clean);
    }

    #[test]
    fn a_setting_that_would_break_a_promise_is_left_out() {
        assert_eq!(parse("isolation.level=read_uncommitted\nenable.auto.commit=true").unwrap(), []);
    }

    #[test]
    fn an_error_names_the_line_and_never_the_value() {
        for line in ["Secret", "Secret==", "sasl.password: Secret=1", "sasl.jaas.config=Secret", "linger.ms=Secret"] {
            let message = format!("{:#}", parse(&format!("\n{line}")).unwrap_err());
            assert!(message.starts_with("line 2") && !message.contains("Secret"), "{message}");
        }
    }
}
