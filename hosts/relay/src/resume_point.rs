//! Where to go on in an input partition, and whether its state still holds there.
//!
//! An offset alone proves nothing: it can be moved by hand, and the log beneath it can be replaced. So the relay
//! commits a note with it, which names the topic's id and a digest of the record before the offset.

use std::ops::Range;

use anyhow::{Result, bail};
use rdkafka::Message;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::kafka::offsets::Noted;
use crate::replay::Replay;

const FIRST_FORMAT: &str = "floodmark/1";
const NOTE_FORMAT: &str = "floodmark/2";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ResumePoint {
    pub topic_id: String,
    pub next: i64,
    /// The digest of the record before `next`, which is read again to see that the log is the same.
    pub last_digest: Option<u64>,
    pub progress: Progress,
}

/// The end of a note, in JSON. This is part of the stored format.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The records below this offset are only learnt from.
    pub write_from: i64,
    pub output: Option<OutputPlace>,
    pub replay: Replay,
}

/// Where the output goes on. All that has passed lies below `next` there, and all that will pass does not.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputPlace {
    pub topic: String,
    pub topic_id: String,
    pub next: i64,
}

/// What the group has committed for a partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    ByRelay(ResumePoint),
    ByHand(i64),
}

/// All that is known of a partition when a relay takes it over.
#[derive(Debug, Clone)]
pub struct Facts<'a> {
    pub topic_id: &'a str,
    pub log: Range<i64>,
    pub committed: Option<Committed>,
    /// The offset after the last record that the state has seen.
    pub judged_up_to: Option<i64>,
    /// The record before the committed offset does not have the committed digest.
    pub is_rewritten: bool,
}

impl ResumePoint {
    pub fn noted(&self) -> Noted {
        let last_digest = self.last_digest.map(|digest| format!("{digest:x}")).unwrap_or_default();
        let progress = serde_json::to_string(&self.progress).expect("it has only names and numbers");
        (self.next, format!("{NOTE_FORMAT} {} {} {last_digest} {progress}", self.topic_id, self.next))
    }

    pub fn first_to_read(&self) -> i64 {
        self.next - i64::from(self.last_digest.is_some())
    }

    pub fn move_past(&mut self, record: &impl Message) {
        (self.next, self.last_digest) = (record.offset() + 1, Some(digest(record)));
    }

    pub fn is_just_past(&self, record: &impl Message) -> bool {
        (self.next, self.last_digest) == (record.offset() + 1, Some(digest(record)))
    }
}

fn digest(record: &impl Message) -> u64 {
    xxh3_64_with_seed(record.payload().unwrap_or_default(), xxh3_64(record.key().unwrap_or_default()))
}

impl Committed {
    pub fn parse((next, note): &Noted) -> Self {
        let point = || {
            // Python's client adds a zero byte to a note that it copies.
            let (topic_id, noted, last_digest, progress) =
                match Vec::from_iter(note.trim_end_matches('\0').split(' '))[..] {
                    [FIRST_FORMAT, topic_id, noted, last_digest] => (topic_id, noted, last_digest, "{}"),
                    [NOTE_FORMAT, topic_id, noted, last_digest, progress] => (topic_id, noted, last_digest, progress),
                    _ => return None,
                };
            let (last_digest, progress) =
                (u64::from_str_radix(last_digest, 16).ok(), serde_json::from_str(progress).ok()?);
            // Some tools keep the note when they move the offset.
            (noted.parse() == Ok(*next)).then(|| ResumePoint {
                topic_id: topic_id.into(),
                next: *next,
                last_digest,
                progress,
            })
        };
        point().map_or(Self::ByHand(*next), Self::ByRelay)
    }

    pub fn into_point(self) -> Option<ResumePoint> {
        if let Self::ByRelay(point) = self { Some(point) } else { None }
    }
}

impl Facts<'_> {
    /// Returns where to go on and, if the state must be forgotten first, why. Forgetting costs repeats, never a change.
    pub fn decide(&self) -> Result<(ResumePoint, Option<String>)> {
        let at = |next, progress| ResumePoint { topic_id: self.topic_id.into(), next, last_digest: None, progress };
        let from_start = |why: &str| Ok((at(self.log.start, Progress::default()), Some(why.into())));
        let (next, last_digest, progress) = match &self.committed {
            None if self.judged_up_to.is_none() => return Ok((at(self.log.start, Progress::default()), None)),
            None => return from_start("the topic was recreated, or the group's offset was deleted"),
            Some(Committed::ByRelay(it)) if it.topic_id != self.topic_id => {
                return from_start("the topic was recreated");
            }
            Some(Committed::ByRelay(it)) => (it.next, it.last_digest, it.progress.clone()),
            Some(Committed::ByHand(next)) => (*next, None, Progress::default()),
        };
        if self.is_rewritten || next > self.log.end {
            return from_start(&format!("the log was truncated below offset {next}"));
        }
        if next < self.log.start {
            let why = format!("offsets {next} to {} were deleted before they were read", self.log.start - 1);
            return Ok((at(self.log.start, progress), Some(why)));
        }
        let point = ResumePoint { last_digest: last_digest.filter(|_| next > self.log.start), ..at(next, progress) };
        match (self.judged_up_to.filter(|&judged| judged != next), &self.committed) {
            (Some(judged), Some(Committed::ByHand(_))) if next > judged.max(self.log.start) => bail!(
                "the group's offset was moved from {judged} to {next}, which would skip changes\n  \
                 move it back or, to skip them, run `floodmark reset` for this topic"
            ),
            (Some(judged), _) => {
                Ok((point, Some(format!("the group's offset is {next}, and the state's is {judged}"))))
            }
            (None, _) => Ok((point, None)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The relay has judged and committed up to offset 50.
    fn steady() -> Facts<'static> {
        let progress = Progress { write_from: 70, ..Progress::default() };
        let point = ResumePoint { topic_id: "id".into(), next: 50, last_digest: Some(7), progress };
        let committed = Some(Committed::parse(&point.noted()));
        Facts { topic_id: "id", log: 10..90, committed, judged_up_to: Some(50), is_rewritten: false }
    }

    /// Returns the first offset to read, and whether the state is kept.
    fn decided(facts: Facts<'_>) -> (i64, bool) {
        let (point, why) = facts.decide().unwrap();
        (point.first_to_read(), why.is_none())
    }

    #[test]
    fn a_relay_reads_its_last_record_again_if_the_log_still_has_it() {
        assert_eq!(decided(steady()), (49, true));
        assert_eq!(decided(Facts { log: 50..90, ..steady() }), (50, true));
    }

    #[test]
    fn another_log_is_read_from_its_start_without_the_state() {
        assert_eq!(decided(Facts { topic_id: "new", ..steady() }), (10, false));
        assert_eq!(decided(Facts { committed: None, ..steady() }), (10, false));
        assert_eq!(decided(Facts { is_rewritten: true, ..steady() }), (10, false));
        assert_eq!(decided(Facts { log: 10..49, ..steady() }), (10, false));
        assert_eq!(decided(Facts { log: 51..90, ..steady() }), (51, false));
    }

    #[test]
    fn a_note_of_the_first_format_still_holds() {
        let committed = Some(Committed::parse(&(50, "floodmark/1 id 50 7".into())));
        assert_eq!(decided(Facts { committed, ..steady() }), (49, true));
    }

    #[test]
    fn where_to_write_from_holds_only_in_its_own_log() {
        let write_from = |facts: Facts<'_>| facts.decide().unwrap().0.progress.write_from;
        assert_eq!([steady(), Facts { log: 60..90, ..steady() }].map(write_from), [70, 70]);
        assert_eq!(
            [Facts { topic_id: "new", ..steady() }, Facts { is_rewritten: true, ..steady() }].map(write_from),
            [0, 0]
        );
    }

    #[test]
    fn a_state_that_disagrees_with_the_offset_is_forgotten() {
        assert_eq!(decided(Facts { committed: Some(Committed::ByHand(20)), ..steady() }), (20, false));
        assert_eq!(decided(Facts { judged_up_to: Some(30), ..steady() }), (49, false));
    }

    #[test]
    fn an_offset_that_was_moved_ahead_is_refused_until_a_reset() {
        let moved = Facts { committed: Some(Committed::parse(&(60, "floodmark/1 id 50 7".into()))), ..steady() };
        assert!(moved.decide().unwrap_err().to_string().contains("moved from 50 to 60"));
        assert_eq!(decided(Facts { judged_up_to: None, ..moved }), (60, true));
    }
}
