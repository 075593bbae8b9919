//! Turns the Java client's `sasl.jaas.config` into librdkafka's settings.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const NO_OAUTH: &str = "OAUTHBEARER, and so OIDC, is not supported\n  use PLAIN, SCRAM or a client certificate";
pub const NO_KERBEROS: &str = "GSSAPI, which is Kerberos, is not supported\n  use PLAIN, SCRAM or a client certificate";

static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))"#).expect("it is well formed")
});

/// An error never quotes `login`.
pub fn settings(login: &str) -> Result<[(String, String); 2], &'static str> {
    match login.split_whitespace().next().and_then(|class| class.rsplit('.').next()) {
        Some("PlainLoginModule" | "ScramLoginModule") => {}
        Some("OAuthBearerLoginModule") => return Err(NO_OAUTH),
        Some("Krb5LoginModule") => return Err(NO_KERBEROS),
        _ => return Err("sasl.jaas.config must name PlainLoginModule or ScramLoginModule"),
    }
    let setting = |name| {
        let value = OPTION.captures_iter(login).find(|option| &option[1] == name).and_then(|it| value_of(&it));
        let value = value.ok_or("sasl.jaas.config needs username=\"…\" and password=\"…\"")?;
        // Java takes escapes out twice, and people write one layer or two.
        let is_plain = !value.contains('\\');
        is_plain.then(|| (format!("sasl.{name}"), value.into())).ok_or(
            "sasl.jaas.config has a backslash, which may or may not be an escape\n  \
             give sasl.username and sasl.password instead",
        )
    };
    Ok([setting("username")?, setting("password")?])
}

fn value_of<'a>(option: &Captures<'a>) -> Option<&'a str> {
    option.iter().skip(2).flatten().next().map(|value| value.as_str())
}
