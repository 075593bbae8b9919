//! What Venice reads into a topic's name.

use floodmark::coordinates::{Coordinate, Position, store_name};

#[test]
fn a_store_name_follows_the_first_rule_that_applies() {
    for (topic, store) in [
        ("a_rt_v", "a"),
        ("a_rt_v_sep", "a"),
        ("a_v1_rt", "a_v1"),
        ("a_v1_sep", ""),
        ("a_rt_v1_sr", ""),
        ("a_v1_sr", "a_v1"),
        ("a_v_sr", ""),
        ("a_v", ""),
        ("a_v1x", ""),
        ("a_vx_cc", "a"),
        ("a_mv", ""),
        ("a1", ""),
        ("", ""),
    ] {
        assert_eq!(store_name(topic), store, "{topic}");
    }
}

#[test]
fn versions_sort_as_numbers_and_the_rest_as_utf16() {
    let sorted = [
        "a10",
        "a9",
        "a_rt",
        "a_v",
        "a_v01",
        "a_v1",
        "a_v1_cc",
        "a_v9_visits_mv",
        "a_v10",
        "a_v10_visits_mv",
        "a_v19",
        "a_v100",
        "a_v99999999999999999999",
        "a_vx",
        "🌊",
        "\u{ff5e}",
    ];
    let at = |topic: &str| Coordinate::new(topic, 0, Position::Earliest).unwrap();
    for (i, a) in sorted.iter().enumerate() {
        for (j, b) in sorted.iter().enumerate() {
            assert_eq!(at(a).compare(&at(b)), Ok(i.cmp(&j)), "{a} against {b}");
        }
    }
}
