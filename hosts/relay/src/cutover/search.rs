//! Looks for one offset of a partition in the map, from its newest leg back.

use crate::offset_map::Leg;
use crate::replay::Stage;
use crate::resume_point::{OutputPlace, ResumePoint};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Input(i64),
    Output(i64),
}

/// A point between two records, on both sides of the relay.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cut {
    /// The input's offset of the first record after it that has passed, or else of the next that the relay will read.
    pub input_next: i64,
    /// All that passed before it lies below this offset of the output.
    pub output_low: i64,
    /// The output's offset of the first record after it, if one has passed.
    pub output_high: Option<i64>,
    pub is_inside_replay: bool,
}

#[derive(Debug)]
pub struct Search {
    wanted: Wanted,
    ids: (String, String),
    /// The legs so far reach back to this offset of the input.
    reach: i64,
    has_taken_a_leg: bool,
    cut: Cut,
    state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    Found,
    /// The map has a gap before it gets there.
    Lost,
}

impl Search {
    /// A wanted offset of the input must be one that the relay has reached.
    pub fn new(wanted: Wanted, point: &ResumePoint, place: &OutputPlace) -> Self {
        let reach = point.next.max(point.progress.write_from);
        let is_inside_replay = point.progress.replay.stage == Stage::Dropping;
        let state = match wanted {
            Wanted::Input(offset) if offset >= reach => State::Found,
            Wanted::Output(offset) if offset >= place.next => State::Found,
            Wanted::Input(offset) if offset < point.progress.write_from => State::Lost,
            _ => State::Open,
        };
        let cut = Cut { input_next: reach, output_low: place.next, output_high: None, is_inside_replay };
        Self {
            wanted,
            ids: (point.topic_id.clone(), place.topic_id.clone()),
            reach,
            has_taken_a_leg: false,
            cut,
            state,
        }
    }

    pub fn is_open(&self) -> bool {
        self.state == State::Open
    }

    pub fn found(&self) -> Option<Cut> {
        (self.state == State::Found).then_some(self.cut)
    }

    pub fn take(&mut self, leg: &Leg) {
        let is_next = leg.inputs.end == self.reach && (&leg.input_id, &leg.output_id) == (&self.ids.0, &self.ids.1);
        match self.state {
            State::Open if is_next => (self.reach, self.has_taken_a_leg) = (leg.inputs.start, true),
            State::Open if self.has_taken_a_leg => return self.state = State::Lost,
            // The relay may have gone on since its offsets were read.
            _ => return,
        }
        self.cut.output_low = leg.output_from;
        for block in leg.passed.iter().rev() {
            let before = match self.wanted {
                Wanted::Input(offset) => (offset - block.input).clamp(0, block.length),
                Wanted::Output(offset) => (offset - block.output).clamp(0, block.length),
            };
            if before < block.length {
                (self.cut.input_next, self.cut.output_high) = (block.input + before, Some(block.output + before));
            }
            if before > 0 {
                self.cut.output_low = block.output + before;
                break;
            }
        }
        match self.wanted {
            Wanted::Input(offset) if offset >= leg.inputs.start => {
                self.cut.is_inside_replay = leg.inside_replays.iter().any(|offsets| offsets.contains(&offset));
                self.state = State::Found;
            }
            Wanted::Output(offset) if offset >= leg.output_from => self.state = State::Found,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resume_point::Progress;

    /// Each record's offset in the input, its offset in the output if it passed, and whether it follows old copies.
    type Fates = Vec<(i64, Option<i64>, bool)>;

    /// Both sides have gaps, as markers, compaction and other inputs leave them.
    fn relayed(random: &mut fastrand::Rng) -> (Fates, Vec<Leg>) {
        let (mut fates, mut legs, mut input, mut output) = (Vec::new(), Vec::new(), 5, 7);
        for _ in 0..random.usize(1..6) {
            let mut leg = Leg { inputs: input..input, output_from: output, ..Leg::default() };
            for _ in 0..random.usize(1..8) {
                input += 1 + i64::from(random.u8(..5) == 0);
                let passes = random.u8(..3) > 0;
                output += i64::from(passes) * (1 + i64::from(random.u8(..5) == 0));
                let fate = (input - 1, passes.then_some(output - 1), random.bool());
                leg.push(fate.0, fate.1, fate.2);
                fates.push(fate);
            }
            legs.push(leg);
        }
        (fates, legs)
    }

    fn search(wanted: Wanted, newest: &Leg, legs: &[Leg]) -> Option<Cut> {
        let point = ResumePoint {
            topic_id: String::new(),
            next: newest.inputs.end,
            last_digest: None,
            progress: Progress::default(),
        };
        let place = OutputPlace { topic: String::new(), topic_id: String::new(), next: newest.output_next() };
        let mut search = Search::new(wanted, &point, &place);
        legs.iter().rev().for_each(|leg| search.take(leg));
        search.found()
    }

    #[test]
    fn each_offset_of_either_side_is_cut_where_a_plain_list_cuts_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (fates, legs) = relayed(&mut random);
            let newest = legs.last().unwrap();
            for offset in 5..=newest.inputs.end {
                let cut = search(Wanted::Input(offset), newest, &legs).unwrap();
                let (read, unread) = fates.split_at(fates.partition_point(|fate| fate.0 < offset));
                assert_eq!(cut.output_low, read.iter().rev().find_map(|fate| fate.1).map_or(7, |last| last + 1));
                assert_eq!(cut.output_high, unread.iter().find_map(|fate| fate.1));
                assert_eq!(cut.is_inside_replay, unread.first().is_some_and(|fate| fate.2));
            }
            for offset in 7..=newest.output_next() {
                let next = fates.iter().find(|fate| fate.1 >= Some(offset)).map_or(newest.inputs.end, |fate| fate.0);
                assert_eq!(search(Wanted::Output(offset), newest, &legs).unwrap().input_next, next);
            }
        }
    }

    #[test]
    fn newer_legs_are_passed_over_and_nothing_is_found_across_a_gap() {
        let leg = |inputs| Leg { inputs, ..Leg::default() };
        let legs = [leg(0..10), leg(15..20), leg(20..30), leg(30..40)];
        let is_found = |offset| search(Wanted::Input(offset), &legs[2], &legs).is_some();
        assert_eq!([25, 15, 14, 5].map(is_found), [true, true, false, false]);
    }
}
