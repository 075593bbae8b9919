//! Where a key's visit ends.
//!
//! A record at another position may be another partition's, and then ends nothing. Only within a batch is it sure
//! to be the same partition that moves.

use super::entry::{Entry, Fact};
use super::{Filter, Offset};
use crate::change::{Change, Position};
use crate::dedup::memory::Flags;

/// The records of one batch that stay at one position.
#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    source: u64,
    position: Position,
    place: u16,
    /// The offset at which the batch came here from another position, if it did.
    pub entered_at: Option<Offset>,
    /// The entries made since it began.
    entries: usize,
}

impl Filter {
    /// Begins a new stretch, unless the batch is at this change's position already.
    #[inline]
    pub(super) fn move_to(&mut self, change: &Change, offset: Offset) -> Stretch {
        let last = self.stretch.filter(|last| last.source == change.source);
        match last {
            Some(last) if last.position.is_same(&change.position) => return last,
            Some(last) => self.leave(&last, &change.position),
            None => {}
        }
        *self.stretch.insert(Stretch {
            source: change.source,
            position: change.position,
            place: Entry::place_of(change),
            entered_at: last.map(|_| offset),
            entries: 0,
        })
    }

    #[inline]
    pub(super) fn remember(&mut self, entry: Entry) {
        self.history.push(entry);
        if let Some(stretch) = &mut self.stretch {
            stretch.entries = stretch.entries.saturating_add(1);
        }
    }

    /// Marks only each key's newest entry: a replay that starts inside the stretch must find its visit still open.
    #[inline]
    fn leave(&mut self, stretch: &Stretch, next: &Position) {
        let moves_up = stretch.position.is_below(next) && stretch.position.address != next.address;
        self.history.edit_newest(stretch.entries, |entry| {
            if entry.is_at(stretch.place) {
                entry.note(Fact::Left, true);
                entry.note(Fact::PlayedOut, moves_up && entry.is(Fact::AtHighest));
                // The position has been played to its end, so the key is up to date.
                if moves_up && entry.doubt.has(Flags::NEWEST) {
                    entry.doubt = Flags::default();
                }
            }
        });
    }
}
