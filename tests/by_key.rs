//! The memory that goes by key, where batches matter. `tests/rules/` gives it one record at a time.
//!
//! A batch is its first offset and its records. A record is a key and a position, such as `a2`. A `'` after it makes
//! another change there, and `@9` gives a source time. The key `T` is a truncate's, and `-` is none.

use floodmark::dedup::unpartitioned::Filter;
use floodmark::dedup::{Settings, Strategy};
use floodmark::record::Record;

fn filter(window: u32) -> Filter {
    let mut settings = Settings::default();
    settings.window = window;
    Filter::new(&settings).unwrap()
}

fn ordered() -> Filter {
    let mut settings = Settings::default();
    (settings.strategy, settings.window) = (Strategy::Ordered, 100);
    settings.partitions = Some(1);
    Filter::new(&settings).unwrap()
}

fn judge(filter: &mut Filter, batch: &str) -> Vec<&'static str> {
    let (first, words) = batch.split_once(": ").unwrap();
    let (first, words) = (first.parse::<i64>().unwrap(), Vec::from_iter(words.split(' ')));
    filter.begin_batch(first..=first + words.len() as i64 - 1);
    let reason = |(offset, word): (i64, &str)| {
        let (word, time_ms) = word.split_once('@').unwrap_or((word, "1"));
        let (key, op) = if word.starts_with('T') { ("", 't') } else { (word[..1].trim_matches('-'), 'u') };
        let lsn = word[1..].trim_matches('\'');
        let source = format!(r#"{{"connector":"postgresql","sequence":"[\"{lsn}\"]","lsn":{lsn},"ts_ms":{time_ms}}}"#);
        let value = format!(r#"{{"after":"{word}","source":{source},"op":"{op}"}}"#);
        let record = Record { offset: Some(offset), key: key.as_bytes(), value: value.as_bytes(), ..Record::default() };
        filter.judge(&record).name()
    };
    (first..).zip(words).map(reason).collect()
}

/// Checks the reasons that the last records get.
#[track_caller]
fn assert_ends(mut filter: Filter, batches: &[&str], expected: &str) {
    let reasons = Vec::from_iter(batches.iter().flat_map(|batch| judge(&mut filter, batch)));
    assert_eq!(reasons[reasons.len() - expected.split(' ').count()..].join(" "), expected);
}

#[test]
fn another_change_at_one_position_is_new_and_an_equal_one_is_a_twin() {
    assert_ends(filter(100), &["0: b1 a2 a2' a2"], "new new twin");
}

#[test]
fn a_keys_first_visit_may_have_been_joined_half_way() {
    assert_ends(filter(100), &["0: a2 a2' b1 a2"], "in-doubt");
    assert_ends(filter(100), &["0: b1 a2 a2' b1 a2"], "repeat");
}

#[test]
fn so_may_a_visit_at_a_position_that_the_window_has_forgotten() {
    assert_ends(filter(4), &["0: z9 y1 x1 w1 a2 a2' b1 a2"], "in-doubt");
}

#[test]
fn moving_up_ends_a_doubt_within_a_batch_and_between_two() {
    assert_ends(filter(100), &["0: b1 a2 a2' a2 c2 b3 a2"], "repeat");
    assert_ends(filter(100), &["0: b1 a2 a2' a2", "4: b3", "5: a2"], "repeat");
}

#[test]
fn another_partition_that_has_stopped_hides_no_gap_in_one_that_goes_straight_on() {
    assert_ends(filter(100), &["0: b10 a20 b10", "0: x1 x2", "3: a20"], "repeat");
}

#[test]
fn a_gap_hides_no_twin_of_a_position_that_was_played_in_earlier_batches() {
    assert_ends(filter(100), &["0: a20", "1: b30", "2: b10", "0: x1 x2 x3 x4", "4: a20"], "repeat");
}

#[test]
fn a_replay_that_stops_short_leaves_a_gap() {
    assert_ends(filter(100), &["0: a1 a2 a3 a4 a5", "1: a2", "4: a1"], "new");
}

#[test]
fn replays_that_overlap_leave_none() {
    assert_ends(filter(100), &["0: a1 b2 -3", "0: a1 b2 -3", "2: -3 c4 d5 e6", "5: e6 a1"], "repeat");
}

#[test]
fn a_truncate_that_is_dropped_changes_nothing() {
    assert_ends(filter(100), &["0: a1 T2 a3 T2 a3"], "new new repeat repeat");
}

#[test]
fn an_old_truncate_brings_again_what_came_after_it() {
    assert_ends(filter(100), &["0: T5 T3 T5"], "new");
    assert_ends(filter(100), &["0: x1", "0: c1 a5 a6 T3 c1 a5 a6"], "repeat new new");
}

#[test]
fn a_truncate_is_known_across_a_gap_only_once_two_keys_at_one_offset_have_shown_two_partitions() {
    let first = "0: a1 a2 a3 a4 a5 a6 a7 a8 a9 T10";
    assert_ends(filter(100), &[first, "0: x1", "20: T10"], "repeat");
    assert_ends(filter(100), &[first, "0: a1", "20: T10"], "new");
}

#[test]
fn a_partition_that_lags_raises_no_alarm_unless_its_changes_are_newer() {
    for (time_ms, alarms) in [(5, 0), (9, 1)] {
        let mut filter = filter(100);
        judge(&mut filter, "0: a500@5");
        judge(&mut filter, &(1..60).fold("0:".into(), |batch: String, lsn| format!("{batch} b{lsn}@{time_ms}")));
        assert_eq!(filter.take_notices().len(), alarms);
    }
}

#[test]
fn ordered_passes_a_change_below_the_mark_that_may_be_of_a_new_log() {
    assert_ends(ordered(), &["0: a9@5 b1@5 c2@6"], "below-mark new");
}

#[test]
fn a_record_that_is_dropped_neither_ends_its_keys_doubt_nor_renews_it() {
    assert_ends(filter(100), &["0: b1 a3 a2 b1 a2 a3"], "repeat in-doubt");
    assert_ends(ordered(), &["0: a5 a5' a2 a5'"], "below-mark repeat");
}

#[test]
fn a_visit_below_the_highest_position_goes_on_across_batches_so_its_twin_passes() {
    assert_ends(filter(100), &["0: b1 a2 c3", "3: a2 d2", "5: a2"], "out-of-order");
}
