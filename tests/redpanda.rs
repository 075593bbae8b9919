//! The filter that is told no partition, where a leader leaves a core and comes back.

use floodmark::dedup::Settings;
use floodmark::dedup::unpartitioned::Filter;
use floodmark::record::Record;

/// Judges batches, each of a first offset and of changes that are a key and a position. Says what the last one passes.
fn last_passes(batches: &[(i64, &[(&str, u32)])]) -> Vec<bool> {
    let mut settings = Settings::default();
    settings.window = 100;
    let mut filter = Filter::new(&settings).unwrap();
    let mut judge = |&(first, changes): &(i64, &[(&str, u32)])| {
        filter.begin_batch(first..=first + changes.len() as i64 - 1);
        let passes = |(offset, &(key, lsn)): (i64, &(&str, u32))| {
            let value = format!(r#"{{"source":{{"connector":"postgresql","lsn":{lsn}}},"op":"c"}}"#);
            let (key, value) = (key.as_bytes(), value.as_bytes());
            filter.judge(&Record { offset: Some(offset), key, value, ..Record::default() }).passes()
        };
        (first..).zip(changes).map(passes).collect()
    };
    batches.iter().fold(Vec::new(), |_, batch| judge(batch))
}

/// A replay has begun when the leader leaves. Another core gets the copy of `a` at 3, and its twin comes at 4.
const CUT: (i64, &[(&str, u32)]) = (0, &[("b", 10), ("a", 20), ("b", 10)]);
const OTHER_PARTITION: (i64, &[(&str, u32)]) = (0, &[("x", 1), ("x", 2), ("x", 3), ("x", 4)]);

#[test]
fn a_leader_that_returns_where_another_partition_stands_loses_no_twin() {
    assert_eq!(last_passes(&[CUT, OTHER_PARTITION, (4, &[("a", 20), ("a", 20)])]), [true, true]);
}

#[test]
fn nor_does_it_if_the_two_have_stood_at_one_offset_before() {
    let level = (0, &[("x", 1), ("x", 2), ("x", 3)][..]);
    assert_eq!(last_passes(&[level, CUT, (3, &[("x", 4)]), (4, &[("a", 20)])]), [true]);
}

#[test]
fn a_leader_that_has_stayed_drops_the_copy() {
    assert_eq!(last_passes(&[CUT, OTHER_PARTITION, (3, &[("a", 20)])]), [false]);
}

#[test]
fn so_does_one_that_has_seen_the_position_played_to_its_end() {
    let whole = (0, &[("a", 20), ("b", 30), ("b", 10)][..]);
    assert_eq!(last_passes(&[whole, OTHER_PARTITION, (4, &[("a", 20)])]), [false]);
}

/// `a` stands in the past, since a replay has passed an old change that the filter had never seen.
const LEFT_BEHIND: (i64, &[(&str, u32)]) = (0, &[("b", 20), ("a", 30), ("b", 40), ("b", 5), ("a", 10)]);

#[test]
fn a_key_that_moves_to_lower_offsets_is_not_taken_for_the_brokers_replay() {
    assert_eq!(last_passes(&[LEFT_BEHIND, (3, &[("a", 30)])]), [true]);
    assert_eq!(last_passes(&[LEFT_BEHIND, (4, &[("a", 30)])]), [true]);
}
