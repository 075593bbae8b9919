//! Keeps a password on the command line out of messages, whichever argument a slip has put the password in.

use std::env;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "***";

/// A password may hold any character, so each form takes as much as could be one.
static FORMS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    [
        // redis://ann:PASSWORD@host, with any scheme or none
        r"(?s)^[^:]*:(?://)?(.+)@",
        // PASSWORD@host:6379
        r"(?s)^(?:--[a-z-]+=)?([^:]+)@[^@/:]+:[0-9]+(?:[/?,]|$)",
        // redis://ann:PASSWORD, without its host
        r"(?s)://[^/:@\[]*:([0-9]*[^0-9/?,@][^@]*)$",
        // host?password=PASSWORD, and sasl.password=PASSWORD
        r"(?si)(?:password|passwd|pwd|secret|token)=(.+)",
    ]
    .map(|form| Regex::new(form).expect("the pattern is well formed"))
});

/// Returns an argument without what may be a password.
pub fn hide(argument: &str) -> String {
    let mut shown = argument.to_owned();
    if let Some(password) = find(argument) {
        shown.replace_range(password, MASK);
    }
    shown
}

/// Returns a message without the passwords of the command line.
pub fn hide_in(message: String) -> String {
    static REPLACEMENTS: LazyLock<Vec<(String, String)>> =
        LazyLock::new(|| env::args_os().skip(1).flat_map(|it| replacements(&it.to_string_lossy())).collect());
    REPLACEMENTS.iter().fold(message, |message, (given, shown)| message.replace(given, shown))
}

/// Says whether some part of an argument may be a password.
pub fn is_in(argument: &str) -> bool {
    find(argument).is_some()
}

fn find(argument: &str) -> Option<Range<usize>> {
    // Most arguments have no such sign, and then no pattern needs compiling.
    if !argument.contains(['@', '=']) && !argument.contains("://") {
        return None;
    }
    let found = FORMS.iter().filter_map(|form| Some(form.captures(argument)?.get(1)?.range()));
    found.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end))
}

/// A password is matched with the signs around it, so that a short one does not mask a message's own words.
fn replacements(argument: &str) -> Vec<(String, String)> {
    let Some(password) = find(argument) else { return Vec::new() };
    let before = argument[..password.start].chars().next_back().map(String::from).unwrap_or_default();
    let after = argument[password.end..].chars().next().map(String::from).unwrap_or_default();
    let quoted = format!("{:?}", &argument[password.clone()]);
    let pair = |spelling: &str| (format!("{before}{spelling}{after}"), format!("{before}{MASK}{after}"));
    vec![pair(&argument[password]), pair(&quoted[1..quoted.len() - 1])]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_masked_and_the_rest_is_kept() {
        for (given, shown) in [
            ("redis://ann:p@ss/w#rd@host:1/0", "redis://***@host:1/0"),
            ("--stat=ann:hunter2@host", "--stat=ann:***@host"),
            ("hunter2@host:6379", "***@host:6379"),
            ("redis://ann:2hunter", "redis://ann:***"),
            ("host:6379,password=hunter2", "host:6379,password=***"),
        ] {
            assert_eq!(hide(given), shown);
        }
    }

    #[test]
    fn an_argument_without_a_password_is_kept() {
        for given in ["redis://host:6379/0?name=eu", "https://[::1]:8081", "ssl://a:1,ssl://b:2", "orders@2.jsonl"] {
            assert_eq!(hide(given), given);
        }
    }
}
