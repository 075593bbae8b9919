//! Follows where one partition's replays begin and end, from the verdicts alone.

use floodmark_host::dedup::{Reason, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replay {
    pub stage: Stage,
    /// The offset of the last record that passed for the first time. A replay that has repeated it has caught up.
    newest: Option<i64>,
    /// The timestamp of the last repeat.
    pub last_ms: Option<i64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Over,
    Dropping,
    /// A dry run has written its first part, so a keyed sink needs the rest.
    Passing,
}

/// What one record is to its partition's replays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step {
    pub is_repeat: bool,
    pub begins_replay: bool,
    /// A reader of the input that stops before this record has old copies, and the output lacks what sets them right.
    pub follows_old_copies: bool,
    pub is_in_dry_replay: bool,
}

impl Replay {
    pub fn follow(&mut self, offset: i64, timestamp_ms: Option<i64>, verdict: &Verdict, is_dry_run: bool) -> Step {
        let (before, reason) = (self.stage, verdict.reason);
        let is_repeat = !verdict.passes() || reason == Reason::InDoubt;
        if is_repeat {
            let has_caught_up = self.newest.is_some() && verdict.original.and_then(|it| it.offset) >= self.newest;
            self.last_ms = timestamp_ms.or(self.last_ms);
            self.stage = match before {
                _ if has_caught_up => Stage::Over,
                _ if is_dry_run => Stage::Passing,
                Stage::Passing => Stage::Passing,
                Stage::Over | Stage::Dropping => Stage::Dropping,
            };
        } else if reason != Reason::Heartbeat {
            self.newest = Some(offset);
            self.stage = if reason == Reason::New { Stage::Over } else { before };
        }
        Step {
            is_repeat,
            begins_replay: is_repeat && before == Stage::Over,
            follows_old_copies: before == Stage::Dropping && reason != Reason::New,
            is_in_dry_replay: before == Stage::Passing,
        }
    }
}

#[cfg(test)]
mod tests {
    use floodmark_host::dedup::Original;

    use super::*;

    /// `n` is a new change, `h` a heartbeat, and a digit repeats the record at that offset.
    fn marked(records: &str, dry_records: i64, is_marked: fn(Step) -> bool) -> String {
        let mut replay = Replay::default();
        let mark = |(offset, record): (i64, char)| {
            let original = record.to_digit(10).map(|it| Original { partition: None, offset: Some(it.into()) });
            let reason = [('n', Reason::New), ('h', Reason::Heartbeat)].into_iter().find(|it| it.0 == record);
            let verdict = Verdict { reason: reason.map_or(Reason::Repeat, |it| it.1), original };
            if is_marked(replay.follow(offset, None, &verdict, offset < dry_records)) { '^' } else { ' ' }
        };
        (0..).zip(records.chars()).map(mark).collect()
    }

    #[test]
    fn a_replay_ends_at_a_new_change_or_when_it_has_caught_up() {
        const RECORDS: &str = "nnnh0h12h12n0n";
        assert_eq!(marked(RECORDS, 0, |it| it.begins_replay), "    ^    ^  ^ ");
        assert_eq!(marked(RECORDS, 0, |it| it.follows_old_copies), "     ^^^  ^   ");
    }

    #[test]
    fn a_replay_that_a_dry_run_has_begun_to_write_is_written_to_its_end() {
        assert_eq!(marked("nnn012012", 4, |it| it.is_in_dry_replay), "    ^^   ");
    }
}
