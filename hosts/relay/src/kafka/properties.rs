//! Reads client settings as kcat does. No message shows a value, since any may be a secret.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use floodmark_common::report;
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

use super::jaas;

pub type Settings = BTreeMap<String, String>;

pub const BROKERS: &str = "bootstrap.servers";
const JAAS: &str = "sasl.jaas.config";

/// With both names set, chance would decide which counts.
const ALIASES: [(&str, &str); 4] = [
    ("compression.codec", "compression.type"),
    ("metadata.broker.list", BROKERS),
    ("queue.buffering.max.ms", "linger.ms"),
    ("sasl.mechanisms", "sasl.mechanism"),
];

/// The flags give these, or the promises rest on them.
const RESERVED: [&str; 15] = [
    "acks",
    "allow.auto.create.topics",
    "auto.commit.enable",
    "auto.offset.reset",
    "delivery.report.only.error",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.protocol",
    "group.remote.assignor",
    "isolation.level",
    "partition.assignment.strategy",
    "request.required.acks",
    "transactional.id",
];

pub fn read(path: &Path) -> Result<Settings> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&text).with_context(|| path.display().to_string())
}

fn parse(text: &str) -> Result<Settings> {
    let mut settings = Settings::new();
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = (1..).zip(text.split(['\n', '\r']).map(str::trim));
    while let Some((number, line)) = lines.find(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
        let mut line = line.to_owned();
        // Only Java's own setting goes on over several lines. A password for kcat may end with a backslash.
        while line.starts_with(JAAS) && line.ends_with('\\') {
            line.pop();
            line += lines.next().map_or("", |(_, next)| next);
        }
        settings.extend(parse_setting(&line, &format!("line {number}"))?);
    }
    Ok(settings)
}

/// Returns what one `NAME=VALUE` sets. Messages call it `place`.
pub fn parse_setting(text: &str, place: &str) -> Result<Vec<(String, String)>> {
    let setting = text.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
    let Some((name, value)) = setting.filter(|(name, _)| is_name(name)) else {
        bail!("{place} is not NAME=VALUE\n  give one setting at a time, as for kcat");
    };
    // librdkafka takes a topic's setting with this prefix too.
    if RESERVED.contains(&name.trim_start_matches("topic.")) {
        report::say(format_args!("warning: the relay sets {name} itself, so {place} is ignored"));
        return Ok(Vec::new());
    }
    let is_mechanism = |wanted| name.starts_with("sasl.mechanism") && value.eq_ignore_ascii_case(wanted);
    ensure!(!is_mechanism("OAUTHBEARER") && !name.starts_with("sasl.oauthbearer."), "{place}: {}", jaas::NO_OAUTH);
    ensure!(!is_mechanism("GSSAPI") && !name.starts_with("sasl.kerberos."), "{place}: {}", jaas::NO_KERBEROS);
    if name == JAAS {
        return jaas::settings(value).map(Vec::from).map_err(|cause| anyhow!("{place}: {cause}"));
    }
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, usual)| usual);
    match ClientConfig::new().set(name, value).create_native_config() {
        Ok(_) => Ok(vec![(name.into(), value.into())]),
        Err(KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..)) => {
            bail!("{place}: there is no setting {name}\n  use librdkafka's names, not the Java client's")
        }
        Err(_) => bail!("{place}: {name} cannot have this value\n  see librdkafka's CONFIGURATION.md"),
    }
}

/// Tells a name from a stray line of a key or a password.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(line: &str) -> String {
        format!("{:#}", parse(&format!("\n{line}")).unwrap_err())
    }

    #[test]
    fn a_file_as_people_save_it_gives_the_same_settings() {
        let clean = parse("bootstrap.servers=a\nsasl.password=b=#c\\\n").unwrap();
        assert_eq!(clean["sasl.password"], "b=#c\\");
        let saved = "\u{feff}metadata.broker.list = a \r\n\r\n  # a note\r\nsasl.password=b=#c\\";
        assert_eq!(parse(saved).unwrap(), clean);
        assert_eq!(parse(&saved.replace('\n', "")).unwrap(), clean);
    }

    #[test]
    fn a_setting_that_would_break_a_promise_is_left_out() {
        let text = "isolation.level=read_uncommitted\nenable.auto.commit=true\n\
                    topic.auto.offset.reset=latest\ntopic.acks=0\nauto.commit.enable=true";
        assert_eq!(parse(text).unwrap(), Settings::new());
    }

    #[test]
    fn javas_login_gives_the_user_and_the_password() {
        let clean = parse("sasl.username=ann\nsasl.password=a b;username=c").unwrap();
        for login in [
            r#"org.apache.kafka.common.security.plain.PlainLoginModule required username="ann" password="a b;username=c";"#,
            "a.ScramLoginModule required \\\r\n  password = 'a b;username=c' \\\r\n  username=ann;",
        ] {
            assert_eq!(parse(&format!("sasl.jaas.config={login}")).unwrap(), clean);
        }
    }

    #[test]
    fn a_login_that_is_not_supported_is_refused_by_name() {
        for (line, name) in [
            ("sasl.mechanisms=oauthbearer", "OAUTHBEARER"),
            ("sasl.oauthbearer.method=oidc", "OIDC"),
            ("sasl.jaas.config=a.OAuthBearerLoginModule required;", "OAUTHBEARER"),
            ("sasl.mechanism=GSSAPI", "Kerberos"),
        ] {
            assert!(refusal(line).contains(name), "{line}");
        }
    }

    #[test]
    fn an_error_names_the_line_and_never_the_value() {
        for line in [
            "Secret",
            "Secret==",
            "sasl.password: Secret=1",
            "sasl.jaas.config=Secret",
            r#"sasl.jaas.config=PlainLoginModule required password="Secret";"#,
            r#"sasl.jaas.config=PlainLoginModule required username="a" password="Secret\"";"#,
            "linger.ms=Secret",
        ] {
            let message = refusal(line);
            assert!(message.starts_with("line 2") && !message.contains("Secret"), "{message}");
        }
    }
}
