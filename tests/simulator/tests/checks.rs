//! The checks can fail: each catches the filter that a first attempt would be.

use std::collections::{HashMap, HashSet};

use floodmark::dedup::{Filter, Settings};
use floodmark::record::Record;
use floodmark::store::MemoryStore;
use floodmark_simulator::{Delivered, Promise, Scenario, Stream, Workload, native};

/// Returns the promises that a filter breaks on some stream. Each stream starts it with a fresh state.
fn broken_by<State: Default>(passes: impl Fn(&mut State, &Delivered) -> bool) -> Vec<Promise> {
    let mut broken = Vec::new();
    for stream in (0..300).map(|seed| Workload::random(seed).stream()) {
        let mut state = State::default();
        let output: Vec<_> = (0..stream.records.len()).filter(|&it| passes(&mut state, &stream.records[it])).collect();
        let repeats = stream.check_exactly_once(&Settings::default(), &output).map(drop);
        let outcomes = [stream.check_no_loss(&output), repeats, stream.check_no_harm(&output)];
        broken.extend(outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.promise)));
    }
    broken.sort_by_key(|&promise| promise as u8);
    broken.dedup();
    broken
}

fn stream() -> Stream {
    (0..).map(|seed| Workload::random(seed).stream()).find(|stream| stream.records.len() > 20).unwrap()
}

#[test]
fn a_filter_that_drops_nothing_passes_provable_repeats() {
    assert_eq!(broken_by(|(), _| true), [Promise::NoProvableRepeats]);
}

#[test]
fn a_filter_that_drops_only_a_positions_first_repeat_is_caught_by_the_model() {
    let mut caught = 0;
    for stream in (0..300).map(|seed| Workload::random(seed).stream()) {
        let mut filter = Filter::open(MemoryStore::default(), Settings::default()).unwrap();
        stream.topics.iter().for_each(|topic| filter.set_partition_count(topic.name, topic.partitions));
        let verdicts: Vec<_> =
            stream.records.iter().map(|it| filter.judge(&it.as_record()).unwrap().passes()).collect();
        let sound: Vec<_> = (0..verdicts.len()).filter(|&number| verdicts[number]).collect();
        assert!(stream.check_exactly_once(&Settings::default(), &sound).is_ok());

        let mut last_drops = HashMap::new();
        let passes = |&number: &usize| {
            let truth = &stream.records[number].truth;
            verdicts[number]
                || last_drops.insert(truth.lane, (truth.run, truth.place)) == Some((truth.run, truth.place))
        };
        let broken: Vec<_> = (0..verdicts.len()).filter(passes).collect();
        let outcome = stream.check_exactly_once(&Settings::default(), &broken);
        caught += usize::from(
            outcome.is_err_and(|it| it.promise == Promise::NoProvableRepeats && !it.detail.contains("plain")),
        );
    }
    assert!(caught > 30, "{caught}");
}

#[test]
fn a_filter_that_takes_a_reread_for_a_replay_is_caught() {
    let forgetful = |disk, settings: &Settings, topics: &_| {
        let mut settings = settings.clone();
        settings.reread_depth = 0;
        native(disk, &settings, topics)
    };
    let broken = (0..300).filter_map(|seed| Scenario::random(seed).check(&forgetful).err());
    assert!(broken.filter(|it| it.promise == Promise::NoProvableRepeats).count() > 3);
}

#[test]
fn a_high_water_mark_loses_changes() {
    let broken = broken_by(|marks: &mut HashMap<_, u64>, record| {
        let mark = marks.entry(record.truth.lane).or_default();
        std::mem::replace(mark, record.truth.place.address.max(*mark)) < record.truth.place.address
    });
    assert!(broken.contains(&Promise::NoLoss));
}

#[test]
fn a_set_of_fingerprints_loses_twins() {
    assert!(broken_by(|seen: &mut HashSet<_>, record| seen.insert(record.truth.look)).contains(&Promise::NoLoss));
}

#[test]
fn even_a_set_that_tells_twins_apart_harms_a_sink_that_joined_late() {
    let broken = broken_by(|seen: &mut HashSet<_>, record| seen.insert(record.truth.change));
    assert!(broken.contains(&Promise::NoHarm) && !broken.contains(&Promise::NoLoss), "{broken:?}");
}

#[test]
fn a_changed_byte_or_a_swap_is_rewriting() {
    let stream = stream();
    let changed = Record { value: b"{}", ..stream.records[0].as_record() };
    assert_eq!(stream.recognise([changed]).unwrap_err().promise, Promise::NoRewriting);
    let backwards: Vec<_> = (0..stream.records.len()).rev().collect();
    assert_eq!(stream.check_order(&backwards).unwrap_err().promise, Promise::NoRewriting);
}

#[test]
fn a_record_is_recognised_with_or_without_its_headers() {
    let stream = stream();
    let record = stream.records[9].as_record();
    assert_eq!(stream.recognise([record, Record { headers: Default::default(), ..record }]), Ok(vec![9, 9]));
}
