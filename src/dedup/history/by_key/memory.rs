//! All that is remembered by key, and where a key's visit begins and ends.
//!
//! A record at another position may be another partition's, and then ends nothing. Only within a batch is it sure
//! to be the same partition that moves. Between batches, only what holds for every span that may be the key's counts.

use super::entry::{Entry, Fact, Offset};
use super::sources::Sources;
use super::trail::Trail;
use super::truncates::Truncates;
use super::window::Window;
use crate::change::{Change, Position, RowId};
use crate::dedup::Sink;
use crate::dedup::rules::outruns;

#[derive(Debug)]
pub struct Memory {
    pub(super) has_one_partition: bool,
    pub(super) sink: Sink,
    pub(super) window: Window,
    pub(super) sources: Sources,
    pub(super) truncates: Truncates,
    stretch: Option<Stretch>,
}

/// The records of one batch that stay at one position.
#[derive(Debug, Clone, Copy)]
struct Stretch {
    source: u64,
    position: Position,
    place: u16,
    /// The offset at which the batch came here from another position, if it did.
    entered_at: Option<Offset>,
    /// The entries made since it began.
    entries: usize,
}

impl Memory {
    /// What each record of the window takes.
    pub const RECORD_BYTES: usize = Window::RECORD_BYTES;

    pub fn new(window: usize, has_one_partition: bool, sink: Sink) -> Self {
        let (window, sources, truncates) = (Window::new(window), Sources::default(), Truncates::new());
        Self { has_one_partition, sink, window, sources, truncates, stretch: None }
    }

    /// Says that the next records are one partition's, from the offset `first` to the one before `next`.
    pub fn begin_batch(&mut self, first: Offset, next: Offset) {
        if !(self.window.begin_batch(first, next) && self.has_one_partition) {
            self.stretch = None;
        }
    }

    /// Begins a new stretch, unless the batch is at this change's position already. Returns where it was entered.
    pub(super) fn move_to(&mut self, change: &Change, offset: Offset) -> Option<Offset> {
        let last = self.stretch.filter(|last| last.source == change.source);
        match last {
            Some(last) if last.position.is_same(&change.position) => return last.entered_at,
            Some(last) => self.leave(&last, &change.position),
            None => {}
        }
        let (place, entered_at) = (Entry::place_of(change), last.map(|_| offset));
        self.stretch =
            Some(Stretch { source: change.source, position: change.position, place, entered_at, entries: 0 });
        entered_at
    }

    /// Returns a change's entry, in its key's present visit or in a new one, and whether it may follow a gap.
    /// `latest` is the key's last entry, which is brought up to date.
    pub(super) fn enter(
        &mut self,
        change: &Change,
        row: Option<RowId>,
        offset: Offset,
        latest: &mut Option<Entry>,
    ) -> Option<(Entry, bool)> {
        let entered_at = self.move_to(change, offset);
        let may_follow_gap = latest.as_mut().filter(|_| entered_at.is_none()).is_some_and(|latest| {
            self.catch_up(latest, change);
            self.may_follow_gap(latest, change)
        });
        self.window.spans.follow(change, offset);
        let mut entry = Entry::after(latest.as_ref(), row?, offset);
        let stays = |latest: Entry| {
            latest.is_at(Entry::place_of(change)) && !latest.is(Fact::Left) && entered_at <= Some(latest.offset)
        };
        if may_follow_gap || !latest.is_some_and(stays) {
            let highest = latest.map(|latest| latest.highest);
            entry.begin_visit(change);
            entry.note(Fact::FreshVisit, highest < Some(change.position.address) || may_follow_gap);
            entry.note(Fact::FirstVisit, highest.is_none() && entered_at.is_none() || may_follow_gap);
            entry.note(Fact::AtHighest, highest <= Some(change.position.address));
        }
        entry.highest = change.position.address.max(entry.highest);
        Some((entry, may_follow_gap))
    }

    /// Says whether a change is of a replay that has outrun the window, and its key has no entry to put in doubt.
    #[inline(always)]
    pub(super) fn is_outrun(&mut self, change: &Change, row: RowId, offset: Offset) -> bool {
        // A partition that merely lags is as far down, but has never been higher.
        let has_gone_back = || self.window.spans.current_trail().is_some_and(|trail| trail.is_above(change));
        let is_old = |mark| outruns::is_outrun(change, self.window.evicted, mark) && has_gone_back();
        // Without times no rewind is noticed here, and its changes would never be remembered.
        self.window.evicted >= Some(change.position.address)
            && change.time_ms.is_some()
            && self.sources.against_mark(change, offset).is_some_and(is_old)
            && !self.window.has_row(row)
    }

    pub(super) fn remember(&mut self, entry: Entry) {
        self.window.push(entry);
        if let Some(stretch) = &mut self.stretch {
            stretch.entries = stretch.entries.saturating_add(1);
        }
    }

    /// Ends the visit of `latest`, a key's last entry, if its partition has surely moved on in an earlier batch.
    fn catch_up(&self, latest: &mut Entry, change: &Change) {
        let (spans, entry) = (&self.window.spans, *latest);
        let holds_for_all = |holds: fn(&Trail, &Change, Offset) -> bool| {
            let mut trails = std::iter::once(spans.current_trail()).chain(spans.stopped_trails(&entry));
            trails.all(|trail| trail.is_some_and(|trail| holds(&trail, change, entry.offset)))
        };
        if latest.is_at(Entry::place_of(change)) && !latest.is(Fact::Left) && holds_for_all(Trail::has_left) {
            latest.leave(holds_for_all(Trail::has_gone_up));
        }
    }

    /// Says whether twins of a change may have gone by on another core, so that its count would be too low.
    ///
    /// That matters only at the key's highest address, and only if the partition had not gone above it before it left.
    fn may_follow_gap(&self, latest: &Entry, change: &Change) -> bool {
        let may_get_twins = latest.highest == change.position.address && !latest.is(Fact::PlayedOut);
        let has_played = |trail: Option<Trail>| trail.is_some_and(|trail| trail.has_played(change));
        may_get_twins && !self.has_one_partition && !self.window.spans.stopped_trails(latest).all(has_played)
    }

    /// Marks only each key's newest entry: a replay that starts inside the stretch must find its visit still open.
    fn leave(&mut self, stretch: &Stretch, next: &Position) {
        let moves_up = stretch.position.is_left_upwards_by(next);
        self.window.edit_newest(stretch.entries, |entry| {
            if entry.is_at(stretch.place) {
                entry.leave(moves_up);
            }
        });
    }
}
