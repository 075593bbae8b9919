//! A key as `JsonConverter` writes it.

use crate::read::json;

/// Returns a key without the schema that `schemas.enable` puts around it, which an upgrade may change.
#[inline]
pub fn key_payload(key: &[u8]) -> &[u8] {
    const SCHEMA: &[u8] = br#"{"schema":"#;
    const PAYLOAD: &[u8] = br#","payload":"#;
    let payload = || {
        // A key may have columns of these names, too.
        let is_schema = json::has_at(key, 0, SCHEMA) && matches!(key.get(SCHEMA.len()), Some(b'{' | b'n'));
        let at = is_schema.then(|| json::skip_value(key, SCHEMA.len()))??;
        json::has_at(key, at, PAYLOAD).then(|| key[at + PAYLOAD.len()..].strip_suffix(b"}"))?
    };
    match payload().unwrap_or(key) {
        [b'n', b'u', b'l', b'l'] => &[],
        key => key,
    }
}
