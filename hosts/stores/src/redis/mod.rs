//! A store on a Redis or Valkey server.
//!
//! A state is three keys: a hash of the values, a sorted set that orders their keys, and the name of
//! a channel to which the writer subscribes. The server ends a subscription with its connection, so
//! a dead writer is noticed with no lease to wait out, and an idle one has nothing to renew.

mod address;

use std::time::Duration;
use std::{fmt, thread};

use floodmark::store::{HISTORY_IN_MEMORY, Pair, Store, StoreError, Write};
use redis::{Client, Connection, ErrorKind, FromRedisValue, RedisError, Script, ScriptInvocation};

use self::address::Address;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
/// The server may need a moment to notice that the last writer's connection has closed.
const CLAIM_ATTEMPTS: u32 = 10;
const CLAIM_PAUSE: Duration = Duration::from_millis(30);

/// Keeps its pairs on a server of Redis 6 or later. Each write is atomic, and as durable as the server makes it.
///
/// The URL is `redis://[USER:PASSWORD@]HOST[:PORT][/DB][?name=NAME]`, or `rediss://` for TLS.
/// Each name in a database is a state of its own, with one writer and any number of readers.
///
/// A lost connection is not made again, since the state may have changed meanwhile. Open the store anew.
pub struct RedisStore {
    connection: Connection,
    address: Address,
    script: Script,
    /// The writer's channel, which is its claim. A reader has none.
    channel: Option<String>,
}

impl RedisStore {
    /// Connects as the state's one writer. It is refused while another is connected.
    pub fn open(url: &str) -> Result<Self, StoreError> {
        let mut store = Self::connect(url)?;
        let token =
            getrandom::u64().map_err(|cause| StoreError(format!("the system gave no random number: {cause}")))?;
        let channel = format!("floodmark:writer:{token:016x}");
        store.connection.subscribe_resp3(&channel).map_err(|error| explain(&store.address, &error))?;
        store.channel = Some(channel);
        for _ in 0..CLAIM_ATTEMPTS {
            if store.call("claim", |_| {})? {
                return Ok(store);
            }
            thread::sleep(CLAIM_PAUSE);
        }
        let way_out = format!(
            "each state has one writer; stop the other process, use another ?name=, or take over with DEL {}",
            store.address.key("writer")
        );
        Err(failure(&store.address, "is in use by another process", &way_out))
    }

    /// Connects as a reader, which works beside a writer and changes nothing.
    pub fn open_read_only(url: &str) -> Result<Self, StoreError> {
        let mut store = Self::connect(url)?;
        store.call::<()>("check", |_| {})?;
        Ok(store)
    }

    /// Sets how long a call waits for the server. The default is 10 seconds.
    pub fn set_timeout(&mut self, timeout: Duration) -> Result<(), StoreError> {
        let outcome = self.connection.set_read_timeout(Some(timeout));
        outcome.and(self.connection.set_write_timeout(Some(timeout))).map_err(|error| explain(&self.address, &error))
    }

    fn connect(url: &str) -> Result<Self, StoreError> {
        let address = Address::parse(url)?;
        // Installing fails only if the program has chosen a provider already, which then serves.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let connection = Client::open(address.connection.clone())
            .and_then(|client| client.get_connection_with_timeout(CONNECT_TIMEOUT))
            .map_err(|error| explain(&address, &error))?;
        let mut store = Self { connection, address, script: Script::new(include_str!("store.lua")), channel: None };
        store.set_timeout(ANSWER_TIMEOUT)?;
        Ok(store)
    }

    fn call<T: FromRedisValue>(
        &mut self,
        name: &str,
        add_arguments: impl FnOnce(&mut ScriptInvocation),
    ) -> Result<T, StoreError> {
        let mut call = self.script.prepare_invoke();
        call.key(&["values", "order", "writer"].map(|role| self.address.key(role)));
        call.arg(name).arg(self.channel.as_deref().unwrap_or_default());
        add_arguments(&mut call);
        call.invoke(&mut self.connection).map_err(|error| explain(&self.address, &error))
    }
}

impl Store for RedisStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.call("get", |call| {
            call.arg(keys);
        })
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.call("scan", |call| {
            call.arg([b"[", start.max(prefix)].concat()).arg(end_of(prefix)).arg(limit);
        })
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        if self.channel.is_none() {
            return Err(failure(&self.address, "is open for reading only", "open it as its writer to change it"));
        }
        self.call("write", |call| {
            for (key, value) in batch {
                call.arg(if value.is_some() { "put" } else { "delete" }).arg(key).arg(value.unwrap_or_default());
            }
        })
    }

    fn default_history(&self) -> u64 {
        HISTORY_IN_MEMORY
    }
}

/// Shows no password.
impl fmt::Debug for RedisStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RedisStore").field(&self.address.shown).finish()
    }
}

/// Returns a well-formed URL without its user and password.
pub(crate) fn display_name(url: &str) -> Option<String> {
    Address::parse(url).ok().map(|address| address.shown)
}

/// Returns the `ZRANGEBYLEX` bound just above every key that begins with `prefix`.
fn end_of(prefix: &[u8]) -> Vec<u8> {
    match prefix.iter().rposition(|&byte| byte < 0xff) {
        Some(last) => [b"(", &prefix[..last], &[prefix[last] + 1]].concat(),
        None => b"+".to_vec(),
    }
}

fn explain(address: &Address, error: &RedisError) -> StoreError {
    // A server quotes the arguments of a command that it does not know, and those of HELLO hold the password.
    let said = error.to_string();
    let said = said.split(", with args").next().unwrap_or_default();
    let (cause, way_out) = match error.code() {
        Some("FLOODMARK_REPLACED") => (
            "has been taken over by another writer, or was erased".into(),
            "nothing was written; start again once no other writer is running",
        ),
        Some("FLOODMARK_DAMAGED" | "WRONGTYPE") => (
            format!("is damaged or is not floodmark's: {said}"),
            "it was left as it is; use another ?name=, and keep the server from evicting keys",
        ),
        code if matches!(code, Some("NOAUTH" | "WRONGPASS")) || error.kind() == ErrorKind::AuthenticationFailed => {
            ("refused the user or the password".into(), "give them as redis://USER:PASSWORD@HOST, percent-encoded")
        }
        Some("NOPERM") => {
            (format!("refused: {said}"), "give the user ~floodmark:* and &floodmark:*, as docs/stores.md shows")
        }
        _ if error.is_timeout() => {
            ("did not answer in time".into(), "check the server's health, and whether it expects rediss://")
        }
        _ if error.is_io_error() => (
            format!("cannot be reached: {said}"),
            "check that the server is running and, for rediss://, that the system or SSL_CERT_FILE trusts its certificate",
        ),
        _ => (
            format!("failed: {said}"),
            "floodmark needs a primary of Redis 6 or later, with free memory, that allows scripts and SUBSCRIBE",
        ),
    };
    failure(address, &cause, way_out)
}

fn failure(address: &Address, cause: &str, way_out: &str) -> StoreError {
    StoreError(format!("{} {cause}\n  {way_out}", address.shown))
}
