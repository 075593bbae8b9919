//! The WIT grows without breaking a host: its types are frozen, and settings and reasons go by name.

use std::fs;
use std::path::Path;

use floodmark::change::Identity;
use floodmark::dedup::{Error, Original, Reason, Settings, Verdict};
use floodmark::named::reasons::{FROZEN, Later, nearest};
use floodmark::named::settings;

/// Returns each type and function of a WIT file without its comments, after the name of the scope that holds it.
fn items(path: &Path) -> Vec<String> {
    let (mut items, mut scopes, mut item) = (Vec::new(), Vec::new(), String::new());
    let text = fs::read_to_string(path).unwrap();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with("//")) {
        if ["interface ", "resource ", "world "].iter().any(|word| line.starts_with(word)) {
            scopes.push(line);
        } else if line == "}" && item.is_empty() {
            scopes.pop();
        } else {
            item += line;
            if line.ends_with([';', '}']) {
                items.push(scopes.concat() + &std::mem::take(&mut item));
            }
        }
    }
    items
}

fn apply(named: &[(&str, &str)]) -> Result<Settings, Error> {
    let named: Vec<_> = named.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let mut applied = Settings::default();
    settings::apply(&mut applied, &named).map(|()| applied)
}

#[test]
fn every_released_type_and_function_is_unchanged() {
    let mut checked = 0;
    for released in fs::read_dir("tests/data/state/wit-0.1.0").unwrap().map(Result::unwrap) {
        let current = items(&Path::new("wit").join(released.file_name()));
        for item in items(&released.path()) {
            assert!(current.contains(&item), "this would break a host: {item}");
            checked += 1;
        }
    }
    assert!(checked > 60, "{checked}");
}

#[test]
fn the_frozen_reasons_are_those_of_the_wit() {
    let names: String = Reason::ALL[..FROZEN].iter().flat_map(|reason| [reason.name(), ","]).collect();
    assert!(items(Path::new("wit/dedup.wit")).contains(&format!("interface dedup {{enum reason {{{names}}}")));
}

/// Takes today's last reasons for later ones, by playing a host that knows fewer.
#[test]
fn a_later_reason_reaches_an_old_host_as_the_nearest_frozen_one_and_by_its_name() {
    let known = Reason::NoProof as usize + 1;
    let exact = [Reason::Twin, Reason::OverLimit, Reason::NotFiltered].map(Verdict::from);
    let mut later = Later::default();
    let mut given: Vec<_> = (0..exact.len()).map(|place| later.replace(place, exact[place], known)).collect();
    assert_eq!(given, [Reason::Twin, Reason::NoProof, Reason::New].map(Verdict::from));
    assert_eq!(later.0, [(1, "over-limit".into()), (2, "not-filtered".into())]);
    later.restore(&mut given);
    assert_eq!(given, exact);
}

#[test]
fn a_later_reason_that_drops_is_a_repeat_with_an_original() {
    let given = Later::default().replace(0, Reason::BelowMark.into(), Reason::BelowMark as usize);
    assert_eq!(given, Verdict { reason: Reason::Repeat, original: Some(Original { partition: None, offset: None }) });
    assert!(Reason::ALL.iter().all(|&reason| nearest(reason, 0).passes() == reason.passes()));
}

#[test]
fn named_settings_read_back_even_with_a_comma_in_a_place() {
    let places = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect();
    let mut expected = Settings::default();
    assert_eq!(settings::list(&expected), []);
    (expected.partitions, expected.reread_depth, expected.keys_not_unique) = (Some(3), 0, true);
    let identity = Identity::new(places(&["/a,b", "header:n"]), Some("/i,d".parse().unwrap())).unwrap();
    expected.identity = identity.ignoring(places(&["/\"x\",/y", "/z"])).unwrap();

    let mut applied = Settings::default();
    settings::apply(&mut applied, &settings::list(&expected)).unwrap();
    assert_eq!(applied, expected);
}

#[test]
fn a_wrong_setting_is_invalid_and_the_error_says_what_is_right() {
    for (named, message) in [
        (&[("histroy", "1")][..], r#""histroy" is not a setting; the settings are partitions, keys-not-unique, "#),
        (&[("partitions", "1"), ("partitions", "2")], "partitions is given twice"),
        (&[("partitions", "0")], r#"partitions is "0"; expected a whole number from 1"#),
        (&[("ignore", "a.b")], r#"ignore is "a.b"; expected a JSON pointer"#),
        (&[("ignore", "/a"), ("position", "/a/b")], r#"ignore is "/a"; expected other places"#),
    ] {
        let outcome = apply(named);
        assert!(matches!(&outcome, Err(Error::Invalid(text)) if text.starts_with(message)), "{outcome:?}");
    }
}
