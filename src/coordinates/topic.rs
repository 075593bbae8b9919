//! What Venice reads into a topic's name.

use std::cmp::Ordering;

const VERSION_MARK: &str = "_v";

/// Returns the Venice store that `topic` belongs to, or `""` if it has none of Venice's forms.
///
/// ```
/// use floodmark::coordinates::store_name;
///
/// assert_eq!(store_name("orders_v3"), "orders");
/// assert_eq!(store_name("orders_rt"), "orders");
/// assert_eq!(store_name("shop.public.orders"), "");
/// ```
pub fn store_name(topic: &str) -> &str {
    real_time_store(topic)
        .or_else(|| reprocessing_store(topic))
        .or_else(|| without_version(topic))
        .or_else(|| view_store(topic))
        .unwrap_or_default()
}

fn real_time_store(topic: &str) -> Option<&str> {
    let topic = topic.strip_suffix("_sep").unwrap_or(topic);
    without_version(topic).or_else(|| topic.strip_suffix(VERSION_MARK)).unwrap_or(topic).strip_suffix("_rt")
}

/// Venice keeps the version in such a store's name.
fn reprocessing_store(topic: &str) -> Option<&str> {
    let versioned = topic.strip_suffix("_sr")?;
    (!without_version(versioned)?.ends_with("_rt")).then_some(versioned)
}

fn view_store(topic: &str) -> Option<&str> {
    let (store, _) = topic.rsplit_once(VERSION_MARK)?;
    (topic.ends_with("_cc") || topic.ends_with("_mv")).then_some(store)
}

fn without_version(topic: &str) -> Option<&str> {
    let (name, version) = topic.rsplit_once(VERSION_MARK)?;
    (!version.is_empty() && version.bytes().all(|byte| byte.is_ascii_digit())).then_some(name)
}

/// Compares as Java compares strings, except that topics which first differ in a version go by its number.
pub(super) fn compare(a: &str, b: &str) -> Ordering {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(shared, _)| shared.len_utf8()).sum();
    let stem = a[..shared].trim_end_matches(|c: char| c.is_ascii_digit());
    let by_version = match (leading_number(&a[stem.len()..]), leading_number(&b[stem.len()..])) {
        (Some(a), Some(b)) if stem.ends_with(VERSION_MARK) => (a.len(), a).cmp(&(b.len(), b)),
        _ => Ordering::Equal,
    };
    by_version.then_with(|| a.encode_utf16().cmp(b.encode_utf16()))
}

/// The digits that `text` begins with, less leading zeros. They stay text, so that no number is too large.
fn leading_number(text: &str) -> Option<&str> {
    let digits = &text[..text.bytes().take_while(u8::is_ascii_digit).count()];
    (!digits.is_empty()).then(|| digits.trim_start_matches('0'))
}
