//! Where a user says that a record holds its position, its event id, or something to ignore.

use std::fmt;
use std::str::FromStr;

use crate::read::json;
use crate::read::record::Headers;

const HEADER_PREFIX: &str = "header:";
const MAX_BYTES: usize = 1_024;
pub(super) const MAX_STEPS: usize = 32;

/// A JSON pointer into a record's value, such as `/meta/offset`, or `header:NAME`.
///
/// ```
/// use floodmark::change::Locator;
///
/// assert!("header:id".parse::<Locator>()?.is_header());
/// assert!("meta.offset".parse::<Locator>().is_err());
/// # Ok::<(), String>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Locator {
    text: String,
    /// The names along a pointer. A header has none.
    steps: Vec<String>,
}

impl FromStr for Locator {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let steps: Vec<_> = match (text.strip_prefix('/'), text.strip_prefix(HEADER_PREFIX)) {
            (Some(path), _) => path.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect(),
            (_, Some(name)) if !name.is_empty() => Vec::new(),
            _ => return Err("a JSON pointer such as /meta/offset, or header:NAME".into()),
        };
        if text.len() > MAX_BYTES || steps.len() > MAX_STEPS {
            return Err(format!("a pointer or header of at most {MAX_BYTES} bytes and {MAX_STEPS} steps"));
        }
        Ok(Self { text: text.into(), steps })
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl Locator {
    /// Says whether the place is a header.
    pub fn is_header(&self) -> bool {
        self.steps.is_empty()
    }

    /// Returns the header's name, if the place is a header.
    pub(super) fn header(&self) -> Option<&[u8]> {
        self.text.strip_prefix(HEADER_PREFIX).map(str::as_bytes)
    }

    pub(super) fn steps(&self) -> &[String] {
        &self.steps
    }

    /// Says whether `other` is this place, or lies inside it.
    pub(super) fn holds(&self, other: &Self) -> bool {
        if self.is_header() { self == other } else { other.steps.starts_with(&self.steps) }
    }

    /// Returns the text at this place, without quotes, unless the text is absent, null or empty.
    pub(super) fn find<'a>(&self, value: &'a [u8], headers: Headers<'a>) -> Option<&'a [u8]> {
        json::unquoted(match self.header() {
            Some(name) => headers.get(name)?,
            None => self.steps.iter().try_fold(value.trim_ascii(), |parent, step| child(parent, step))?,
        })
    }
}

/// Walks to the end of `parent`, so that a record that is cut short has no children.
fn child<'a>(parent: &'a [u8], step: &str) -> Option<&'a [u8]> {
    let mut found = None;
    let mut visit = |is_wanted: bool, at: usize| {
        json::skip_value(parent, at).inspect(|&end| found = if is_wanted { parent.get(at..end) } else { found })
    };
    let end = if parent.starts_with(b"[") {
        let (wanted, mut numbers) = (step.parse::<usize>().ok(), 0..);
        json::elements(parent, 0, |at| visit(numbers.next() == wanted, at))
    } else {
        json::members(parent, 0, |name, at| visit(spells(name, step), at))
    };
    found.filter(|_| end == Some(parent.len()))
}

pub(super) fn spells(written: &[u8], name: &str) -> bool {
    if !written.contains(&b'\\') {
        return written == name.as_bytes();
    }
    // No escape is longer than six bytes.
    let mut unescaped = Vec::new();
    written.len() <= 6 * name.len()
        && json::unescape(&[b"\"", written, b"\""].concat(), 0, &mut unescaped).is_some()
        && unescaped == name.as_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_finds_what_serde_json_finds() {
        let text = r#" {"a/b": {"m~n": [5, {"\u00e9": "x"}]}, "": 1, "n": null, "0": 2} "#;
        let value: serde_json::Value = serde_json::from_str(text).unwrap();
        for pointer in ["/a~1b/m~0n/0", "/a~1b/m~0n/1/é", "/a~1b/m~0n/2", "/a~1b/m~0n/x", "/", "/n", "/0", "/0/0", "/a"]
        {
            let expected = value.pointer(pointer).filter(|it| !it.is_null()).map(|it| it.to_string().replace('"', ""));
            let found = pointer.parse::<Locator>().unwrap().find(text.as_bytes(), Headers::default());
            assert_eq!(found, expected.as_deref().map(str::as_bytes), "{pointer}");
        }
    }
}
