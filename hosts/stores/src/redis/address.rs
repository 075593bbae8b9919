//! A Redis URL, and the name by which messages call it.

use floodmark::store::StoreError;
use redis::{ConnectionInfo, IntoConnectionInfo, ProtocolVersion};

const DEFAULT_PORT: u16 = 6379;
const DEFAULT_NAME: &str = "default";

pub(super) struct Address {
    pub(super) connection: ConnectionInfo,
    /// Which of the database's states is meant.
    name: String,
    /// The URL without its user and password.
    pub(super) shown: String,
}

impl Address {
    /// No error quotes the URL: where it does not parse, any part of it may be the password.
    pub(super) fn parse(text: &str) -> Result<Self, StoreError> {
        let url = redis::parse_redis_url(text)
            .filter(|url| matches!(url.scheme(), "redis" | "rediss"))
            .ok_or_else(|| invalid("it is not a well-formed redis:// or rediss:// URL"))?;
        // An unescaped /, ? or # ends the host early, and moves the rest of a password into these.
        if url.path().contains('@') || url.query().is_some_and(|query| query.contains('@')) || url.fragment().is_some()
        {
            return Err(invalid("it has a # or a misplaced @"));
        }
        let host = url.host_str().ok_or_else(|| invalid("it names no host"))?;
        let is_plain = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        let name = match url.query_pairs().collect::<Vec<_>>().as_slice() {
            [] => DEFAULT_NAME.to_owned(),
            [(option, name)] if option == "name" && !name.is_empty() && is_plain(name) => name.to_string(),
            _ => return Err(invalid("its only option is name, made of letters, digits, -, _ and .")),
        };
        let connection = text
            .into_connection_info()
            .map_err(|_| invalid("its database is no number, or its password is not UTF-8"))?;
        let settings = connection.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);

        let mut shown = format!("{}://{host}:{}/{}", url.scheme(), url.port().unwrap_or(DEFAULT_PORT), settings.db());
        if name != DEFAULT_NAME {
            shown += &format!("?name={name}");
        }
        Ok(Self { connection: connection.set_redis_settings(settings), name, shown })
    }

    /// The braces keep a state's keys in one slot, for proxies that shard.
    pub(super) fn key(&self, role: &str) -> String {
        format!("floodmark:{{{}}}:{role}", self.name)
    }
}

fn invalid(cause: &str) -> StoreError {
    StoreError(format!(
        "the state's URL cannot be used: {cause}\n  \
         write redis://[USER:PASSWORD@]HOST[:PORT][/DB][?name=NAME], or rediss:// for TLS, and percent-encode the password"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_shown_without_its_user_and_password() {
        let shown = |url| Address::parse(url).unwrap().shown;
        assert_eq!(shown("redis://ann:hunter2@localhost"), "redis://localhost:6379/0");
        assert_eq!(shown("rediss://:hunter%402@[::1]:7000/3?name=eu"), "rediss://[::1]:7000/3?name=eu");
    }

    #[test]
    fn a_wrong_url_is_refused_without_being_quoted() {
        for url in [
            "redis://:hunter2@localhost:port",
            "redis://:hunter2@localhost/orders",
            "redis://:hunter2/x@localhost",
            "redis://hunter2:1?name=x@localhost",
            "redis://hunter2:1#x@localhost",
            "redis://localhost?password=hunter2",
            "redis://:hunter2@localhost?name=a}b",
            "redis:/:hunter2@localhost",
            "reddis://:hunter2@localhost",
        ] {
            let message = Address::parse(url).err().expect(url).0;
            assert!(message.contains("URL cannot be used") && !message.contains("hunter"), "{message}");
        }
    }
}
