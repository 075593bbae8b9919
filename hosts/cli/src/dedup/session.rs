//! One run of `dedup`, from its first chunk to its summary.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use floodmark::dump::Place;
use floodmark_host::Filter;
use floodmark_host::dedup::{Counters, Reason, Strategy, Verdict};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::exact_file::FileMark;
use super::input_mark::{InputMark, Tracker};
use super::output::Output;
use super::progress::Progress;
use super::{Arguments, dropped};
use crate::input::{Chunk, Chunks, Input, Next};
use crate::report::{self, Warnings};
use crate::schemas::Schemas;
use crate::state;

/// A crash repeats at most this much work.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_millis(20);
const NAMED_UNREADABLE_LINES: u64 = 5;

/// A commit is copied several times on its way to the store, so its size shows in the peak of memory.
const MAX_UNCOMMITTED: usize = 25_000;
/// The `full` strategies write two more keys for each record.
const MAX_UNCOMMITTED_ARCHIVE: usize = 4_000;

/// What a run with `--output` commits beside the state. Postcard stores the case's number, so new formats go last.
#[derive(Debug, Serialize, Deserialize)]
enum Bookmark {
    First {
        input: InputMark,
        files: Vec<FileMark>,
        /// How many the state had judged. If it has fewer, a topic was reset, and the input must be judged again.
        records: u64,
    },
}

pub struct Session<'a> {
    arguments: &'a Arguments,
    filter: Filter,
    schemas: Schemas,
    archives: bool,
    output: Output,
    dropped: Option<Output>,
    /// Present if the place in the input is committed.
    tracker: Option<Tracker>,
    /// The records that wait for a commit, and since when.
    uncommitted: Option<(usize, Instant)>,
    counters: Counters,
    warnings: Warnings,
}

impl<'a> Session<'a> {
    pub fn run(
        arguments: &'a Arguments,
        filter: Filter,
        schemas: Schemas,
        strategy: Strategy,
        mut input: Input,
    ) -> Result<()> {
        let mut session = Self::open(arguments, filter, schemas, strategy, &mut input)?;
        let before = session.filter.stats()?.counters;
        let signal = watch_for_signals()?;
        let outcome = session.judge_all(input, &signal);
        if let Ok(after) = session.filter.stats().map(|stats| stats.counters) {
            session.counters.replays = after.replays.saturating_sub(before.replays);
            session.counters.rewinds = after.rewinds.saturating_sub(before.rewinds);
        }
        outcome?;
        let dry_run =
            if arguments.dry_run { "dry run: all records were written and nothing was stored; else " } else { "" };
        report::say(format_args!("{dry_run}{}", report::summary(&session.counters)));
        drop(session);
        // The input was not read to its end, so the shell must not see a success.
        match signal.load(Ordering::Relaxed) {
            0 => Ok(()),
            signal => Ok(signal_hook::low_level::emulate_default_handler(signal as i32)?),
        }
    }

    fn open(
        arguments: &'a Arguments,
        mut filter: Filter,
        schemas: Schemas,
        strategy: Strategy,
        input: &mut Input,
    ) -> Result<Self> {
        let is_exact = arguments.keeps_state() && arguments.output.is_some();
        let stored = if is_exact { filter.instance().bookmark(state::STREAM)? } else { None };
        let bookmark = stored.map(|stored| postcard::from_bytes(&stored)).transpose();
        let (input_mark, files) =
            match bookmark.context("the state's bookmark is another program's, or a newer release's")? {
                Some(Bookmark::First { input, files, records }) => {
                    ((records <= records_judged(&mut filter)?).then_some(input), files)
                }
                None => (None, Vec::new()),
            };
        let open = |path| Output::file(path, is_exact.then_some(&files));
        let output = arguments.output.as_deref().map_or_else(Output::stdout, open)?;
        let dropped = arguments.dropped.as_deref().map(open).transpose()?;
        let tracker = match input_mark {
            Some(mark) => Some(Tracker::resume(input, &mark)?),
            None => is_exact.then(Tracker::default),
        };
        report::warn_if_lossy(strategy);
        let (archives, counters, warnings) = (strategy.archives(), Counters::default(), Warnings::default());
        Ok(Self {
            arguments,
            filter,
            schemas,
            archives,
            output,
            dropped,
            tracker,
            uncommitted: None,
            counters,
            warnings,
        })
    }

    fn judge_all(&mut self, input: Input, signal: &AtomicUsize) -> Result<()> {
        let InputMark { bytes: mut read_bytes, lines, .. } =
            self.tracker.as_ref().map(Tracker::mark).unwrap_or_default();
        if lines > 0 {
            report::say(format_args!("{} begins as the last run's input did; going on after line {lines}", input.name));
        }
        let mut progress = Progress::new(input.length(), self.arguments.output.is_none());
        let mut chunks = Chunks::start(input, lines);
        while signal.load(Ordering::Relaxed) == 0 {
            let is_idle = match chunks.next(Some(PATIENCE)) {
                Ok(Next::Chunk(chunk)) => {
                    self.judge(&chunk)?;
                    read_bytes += chunk.text().len() as u64;
                    chunks.recycle(chunk);
                    false
                }
                Ok(Next::Idle) => true,
                Ok(Next::End) => return self.commit(true),
                // All that came before the fault is written, and stands.
                Err(fault) => return self.commit(false).and(Err(fault)),
            };
            let is_due = |(records, since): (usize, Instant)| {
                let most = if self.archives { MAX_UNCOMMITTED_ARCHIVE } else { MAX_UNCOMMITTED };
                is_idle || since.elapsed() >= COMMIT_INTERVAL || records >= most
            };
            if self.uncommitted.is_some_and(is_due) {
                self.commit(false)?;
            }
            progress.show(&self.counters, read_bytes);
        }
        self.commit(false)
    }

    fn judge(&mut self, chunk: &Chunk) -> Result<()> {
        let verdicts = self.schemas.judge(&mut self.filter, &chunk.dump.batch)?;
        self.output.write(&passing_text(chunk, &verdicts, self.arguments.dry_run))?;
        if let Some(log) = &mut self.dropped {
            log.write(&[&dropped::log_of(chunk, &verdicts)?])?;
        }
        if let Some(tracker) = &mut self.tracker {
            tracker.advance(chunk.text(), chunk.lines);
        }
        self.uncommitted.get_or_insert_with(|| (0, Instant::now())).0 += verdicts.len();
        self.note(chunk, &verdicts)
    }

    fn note(&mut self, chunk: &Chunk, verdicts: &[Verdict]) -> Result<()> {
        let mut has_warned_of_dump = self.warnings.has_given("dump");
        for (verdict, place) in verdicts.iter().zip(&chunk.dump.places) {
            self.counters.count(verdict.reason);
            if verdict.reason == Reason::Unreadable {
                if self.counters.records(|reason| reason == Reason::Unreadable) <= NAMED_UNREADABLE_LINES {
                    report::say(format_args!("warning: line {} cannot be read, and passes as it is", place.line));
                }
            } else if let Some(lack) = lack_of(place).filter(|_| !has_warned_of_dump && verdict.reason == Reason::New) {
                self.warnings
                    .warn("dump", format_args!("this dump has no {lack}; `kcat -J` prints all that is needed"));
                has_warned_of_dump = true;
            }
        }
        for notice in self.filter.take_notices()? {
            self.warnings.warn(&format!("{} {}", notice.kind, notice.subject), notice.message);
        }
        Ok(())
    }

    fn commit(&mut self, is_end: bool) -> Result<()> {
        self.uncommitted = None;
        if !self.arguments.keeps_state() {
            return if self.archives && !is_end { Ok(self.filter.commit(None)?) } else { Ok(()) };
        }
        let marks = [Some(&mut self.output), self.dropped.as_mut()].into_iter().flatten().map(|it| it.sync(is_end));
        let files = marks.filter_map(Result::transpose).collect::<Result<_>>()?;
        let Some(input) = self.tracker.as_ref().map(Tracker::mark) else { return Ok(self.filter.commit(None)?) };
        let bookmark = Bookmark::First { input, files, records: records_judged(&mut self.filter)? };
        Ok(self.filter.commit(Some(&postcard::to_stdvec(&bookmark)?))?)
    }
}

fn records_judged(filter: &mut Filter) -> Result<u64> {
    Ok(filter.stats()?.counters.records(|_| true))
}

/// Returns the text of the records that pass, with neighbours joined.
fn passing_text<'a>(chunk: &'a Chunk, verdicts: &[Verdict], passes_all: bool) -> Vec<&'a [u8]> {
    let mut spans: Vec<std::ops::Range<usize>> = Vec::new();
    for (place, _) in chunk.dump.places.iter().zip(verdicts).filter(|(_, verdict)| passes_all || verdict.passes()) {
        match spans.last_mut() {
            Some(last) if last.end == place.span.start => last.end = place.span.end,
            _ => spans.push(place.span.clone()),
        }
    }
    spans.into_iter().map(|span| &chunk.text()[span]).collect()
}

fn lack_of(place: &Place) -> Option<&'static str> {
    match (place.shows_key, place.shows_partition) {
        (true, true) => None,
        (true, false) => {
            Some("partition numbers, so it is read as one partition, and identical rows may be taken for repeats")
        }
        (false, true) => Some("keys, so a sink may be left with an old row if a replay reaches back past the window"),
        (false, false) => {
            Some("keys and no partition numbers, so it is read as one partition, and the promises are weaker")
        }
    }
}

/// Returns where the first SIGINT or SIGTERM is noted. A second one ends the process at once.
fn watch_for_signals() -> Result<Arc<AtomicUsize>> {
    let (noted, has_come) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&has_come))?;
        signal_hook::flag::register(signal, Arc::clone(&has_come))?;
        signal_hook::flag::register_usize(signal, Arc::clone(&noted), signal as usize)?;
    }
    Ok(noted)
}
