//! One run of `dedup`, from its first chunk to its summary.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use floodmark::dump::Joiner;
use floodmark_common::schemas::Schemas;
use floodmark_common::{report, signals};
use floodmark_host::Filter;
use floodmark_host::dedup::{Counters, Reason, Settings, Strategy};
use rustix::time::{ClockId, clock_gettime};

use super::arguments::Arguments;
use super::bookmark::Bookmark;
use super::dropped;
use super::input_mark::{KnownInputs, Tracker};
use super::output::Output;
use super::tally::Tally;
use crate::handover::{self, Waiting};
use crate::input::{Chunk, Chunks, Input, Next, Source};
use crate::progress::Progress;

/// A crash repeats at most this much work.
const COMMIT_INTERVAL: Duration = Duration::from_millis(250);
/// An input that gives nothing for this long has paused.
const PATIENCE: Duration = Duration::from_millis(20);

/// A commit is copied several times on its way to the store, so its size shows in the peak of memory.
const MAX_UNCOMMITTED: usize = 25_000;
/// A commit costs much for each partition that it touches. Where it is costly, more records share one.
const WORK_PER_COMMIT: u32 = 3;

/// Why a commit is made, which decides how long it waits for a pipe's reader.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    /// The input has paused.
    Pause,
    /// Enough time or records have gone by.
    Interval,
    /// The run cannot go on without this commit.
    Need,
    Last,
}

impl Occasion {
    fn gives_up(self, waiting: Waiting) -> bool {
        match self {
            Self::Pause => true,
            // A parent may write all the input before it reads.
            Self::Interval => !waiting.has_reader_begun,
            Self::Need => false,
            Self::Last => waiting.is_in_vain(),
        }
    }
}

pub struct Session<'a> {
    arguments: &'a Arguments,
    filter: Filter,
    schemas: Schemas,
    output: Output,
    dropped: Option<Output>,
    bookmark: Bookmark,
    /// The place in the present input, if places are committed.
    tracker: Option<Tracker>,
    /// The records that wait for a commit, and since when.
    uncommitted: Option<(usize, Instant)>,
    /// Without its wait for the disk: one stall would make the next commit large, and with it the peak of memory.
    last_commit_cpu: Duration,
    /// The number of records that the state had judged before this run.
    earlier_records: u64,
    joiner: Joiner,
    /// The output ends in an export that has not been closed.
    is_in_export: bool,
    tally: Tally,
    progress: Progress,
}

impl<'a> Session<'a> {
    pub fn run(
        arguments: &'a Arguments,
        filter: Filter,
        schemas: Schemas,
        settings: &Settings,
        sources: &[Source],
    ) -> Result<()> {
        let mut session = Self::open(arguments, filter, schemas, settings.strategy, sources)?;
        let before = session.filter.stats()?.counters;
        session.judge_all(sources)?;
        let (after, mut counters) = (session.filter.stats()?.counters, std::mem::take(&mut session.tally.counters));
        counters.replays = after.replays.saturating_sub(before.replays);
        counters.rewinds = after.rewinds.saturating_sub(before.rewinds);
        let hint = session.tally.hints.hint(&counters, &settings.identity);
        drop(session);
        let dry_run = if arguments.dry_run { "dry run: all records passed and nothing was stored; else " } else { "" };
        report::close(dry_run, &counters, settings.sink, hint);
        signals::obey()
    }

    fn open(
        arguments: &'a Arguments,
        mut filter: Filter,
        schemas: Schemas,
        strategy: Strategy,
        sources: &[Source],
    ) -> Result<Self> {
        let writes_files = arguments.output.is_some() || arguments.dropped.is_some();
        let mut bookmark = if writes_files { Bookmark::load(&mut filter)? } else { Bookmark::default() };
        let mut output = Output::for_records(arguments, &bookmark.files)?;
        let dropped = arguments.dropped.as_deref().map(|path| Output::for_log(path, arguments, &bookmark.files));
        let dropped = dropped.transpose()?;
        // After a reset, a new output gets the known inputs again. An output that holds their records must not.
        let earlier_records = stored_records(&filter.stats()?.counters);
        let was_reset = bookmark.records > earlier_records;
        if was_reset && arguments.is_exact() && output.as_exact().is_none_or(|file| file.is_empty()) {
            bookmark.inputs = KnownInputs::default();
        }
        report::warn_if_lossy(strategy);
        signals::watch()?;
        Ok(Self {
            arguments,
            filter,
            schemas,
            output,
            dropped,
            bookmark,
            tracker: None,
            uncommitted: None,
            last_commit_cpu: Duration::ZERO,
            earlier_records,
            joiner: Joiner::default(),
            is_in_export: false,
            tally: Tally::default(),
            progress: Progress::new(sources.iter().map(Source::text_length).sum(), arguments.output.is_none()),
        })
    }

    fn judge_all(&mut self, sources: &[Source]) -> Result<()> {
        for (number, source) in sources.iter().enumerate() {
            if signals::has_come() {
                break;
            }
            self.joiner.begin_input(number + 1 == sources.len());
            // Opening a pipe, and comparing it with the known inputs, may block.
            if !source.metadata.is_file() && self.may_commit() && !self.commit(Occasion::Need)? {
                break;
            }
            let fault = match self.begin(source) {
                Ok(input) => self.judge_input(input, (sources.len() > 1).then_some(&source.name))?,
                Err(fault) => Some(fault),
            };
            // All that came before a fault in the input is written, and stands.
            if let Some(fault) = fault {
                return self.finish().and(Err(fault));
            }
        }
        // An empty input replaces a file too.
        self.outputs().try_for_each(|output| output.write(&[]))?;
        self.finish()
    }

    /// Opens an input, and skips the part that the state has judged.
    fn begin(&mut self, source: &Source) -> Result<Input> {
        if let Some(mut tracker) = self.tracker.take() {
            self.bookmark.inputs.update(&mut tracker);
        }
        let output = self.arguments.output.as_deref().filter(|_| self.arguments.is_exact());
        let open = || {
            let mut input = source.open()?;
            let tracker = output.map(|output| self.bookmark.inputs.resume(&mut input, output)).transpose()?;
            Ok((input, tracker))
        };
        let is_file = source.metadata.is_file();
        let (input, tracker) = if is_file { open() } else { signals::unwatched(open) }?;
        if let Some(Tracker { bytes, place, .. }) = tracker.as_ref().filter(|tracker| tracker.bytes > 0) {
            let (name, lines) = (&source.name, place.lines);
            report::say(format_args!("{name} begins as an earlier input did; going on after line {lines}"));
            self.progress.add(*bytes);
        }
        self.tracker = tracker;
        self.outputs().filter_map(Output::as_exact).for_each(|file| file.begin_input(is_file));
        Ok(input)
    }

    /// Judges an input up to its end or a signal, or up to a fault in the input, which is returned.
    /// `file` is the input's name, in a run that has several.
    fn judge_input(&mut self, input: Input, file: Option<&str>) -> Result<Option<anyhow::Error>> {
        let mut chunks = Chunks::start(input, self.tracker.as_ref().map_or(0, Tracker::ended_lines));
        let mut judged_at = Instant::now();
        while !signals::has_come() {
            let next_advance = self.outputs().filter_map(|output| output.as_handover()?.next_advance()).min();
            let has_paused = match chunks.next(Some(next_advance.unwrap_or(PATIENCE))) {
                Ok(Next::Chunk(chunk)) => {
                    self.judge(&chunk, file)?;
                    chunks.recycle(chunk);
                    judged_at = Instant::now();
                    false
                }
                Ok(Next::Idle) => {
                    self.outputs().filter_map(Output::as_handover).try_for_each(|it| it.advance().map(drop))?;
                    judged_at.elapsed() >= PATIENCE
                }
                Ok(Next::End) => {
                    self.tracker.iter_mut().for_each(|tracker| tracker.place.is_end = true);
                    break;
                }
                Err(fault) => return Ok(Some(fault)),
            };
            if self.may_commit() && (has_paused || self.is_commit_due()) {
                self.commit(if has_paused { Occasion::Pause } else { Occasion::Interval })?;
            }
            self.progress.show(&self.tally.counters, "dropped");
        }
        Ok(None)
    }

    fn judge(&mut self, chunk: &Chunk, file: Option<&str>) -> Result<()> {
        if self.tracker.as_ref().is_some_and(|tracker| chunk.is_cut_short(tracker.place.tabs)) {
            if let Some(place) = chunk.dump.places.first() {
                let (line, file) = (place.line, file.unwrap_or("the input"));
                report::say(format_args!(
                    "warning: {file} ends inside the record of line {line}, which waits for its rest"
                ));
            }
            return Ok(());
        }
        if !self.prepare_outputs(chunk)? {
            return Ok(());
        }
        let verdicts = self.schemas.judge(&mut self.filter, &chunk.dump.batch)?;
        let passes = verdicts.iter().map(|verdict| self.arguments.dry_run || verdict.passes());
        self.output.write(&self.joiner.pieces(chunk.text(), &chunk.dump, passes))?;
        self.is_in_export = chunk.dump.is_export;
        if let Some(log) = &mut self.dropped {
            log.write(&[&dropped::log_of(chunk, file, &verdicts)?])?;
        }
        if let Some(tracker) = &mut self.tracker {
            tracker.advance(chunk);
        }
        self.uncommitted.get_or_insert_with(|| (0, Instant::now())).0 += verdicts.len();
        self.tally.note(chunk, file, &verdicts, self.filter.take_notices()?);
        self.progress.add(chunk.text().len() as u64);
        Ok(())
    }

    /// Makes the commit that must come before a chunk is written, if any. Returns false if that failed.
    fn prepare_outputs(&mut self, chunk: &Chunk) -> Result<bool> {
        let is_exact = self.arguments.is_exact();
        if is_exact && self.is_in_export && chunk.dump.is_export {
            return Ok(true);
        }
        // What a kill leaves past the commit is then either lines, or a part of an export.
        let mut needs_commit = is_exact && self.is_in_export != chunk.dump.is_export;
        if !chunk.dump.is_export {
            self.close_export()?;
        }
        for file in self.outputs().filter_map(Output::as_exact) {
            needs_commit |= file.prepare()?;
        }
        Ok(!needs_commit || self.commit(Occasion::Need)?)
    }

    fn close_export(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_in_export) { self.output.write(&[self.joiner.close()]) } else { Ok(()) }
    }

    /// No run can go on from the middle of an export, so under `--state --output` an export is one commit.
    fn may_commit(&self) -> bool {
        self.uncommitted.is_some() && !(self.is_in_export && self.arguments.is_exact())
    }

    fn is_commit_due(&self) -> bool {
        self.uncommitted.is_some_and(|(records, since)| {
            let is_worth_it = records >= MAX_UNCOMMITTED && since.elapsed() >= WORK_PER_COMMIT * self.last_commit_cpu;
            is_worth_it || since.elapsed() >= COMMIT_INTERVAL
        })
    }

    fn finish(&mut self) -> Result<()> {
        let is_input_unfinished = self.tracker.as_ref().is_some_and(|it| !it.place.is_end || self.joiner.is_in_array());
        if self.is_in_export && is_input_unfinished {
            report::say("warning: the export has not been read to its end, so the next run writes it again");
            return Ok(());
        }
        self.close_export()?;
        if !self.commit(Occasion::Last)? {
            ensure!(signals::has_come(), handover::never_read());
            report::say(format_args!("warning: the output's reader is behind\n  {}", handover::NOT_COMMITTED));
        }
        Ok(())
    }

    /// Returns false, and commits nothing, if a pipe's reader has not taken all that was written.
    fn commit(&mut self, occasion: Occasion) -> Result<bool> {
        let is_last = occasion == Occasion::Last;
        if !self.arguments.keeps_state() && !is_last {
            // This only moves the history out of memory, so it need not wait for any reader.
            self.filter.commit(None)?;
        }
        let gives_up = |it: Waiting| occasion.gives_up(it) || it.has_outlasted_signal();
        for handover in self.outputs().filter_map(Output::as_handover) {
            if !handover.wait(gives_up)? {
                return Ok(false);
            }
        }
        self.uncommitted = None;
        if self.arguments.keeps_state() {
            let bookmark = self.sync(is_last)?;
            let start = clock_gettime(ClockId::ThreadCPUTime);
            self.filter.commit(bookmark.as_deref())?;
            self.last_commit_cpu = (clock_gettime(ClockId::ThreadCPUTime) - start).try_into()?;
        }
        Ok(true)
    }

    /// Makes the outputs durable, and returns the bookmark to commit, if the run has one.
    fn sync(&mut self, is_last: bool) -> Result<Option<Vec<u8>>> {
        let marks: Vec<_> = self.outputs().filter_map(|it| it.sync(is_last).transpose()).collect::<Result<_>>()?;
        if self.arguments.is_exact() {
            self.tracker.iter_mut().for_each(|tracker| self.bookmark.inputs.update(tracker));
            self.bookmark.inputs.trim();
            self.bookmark.records = self.earlier_records + stored_records(&self.tally.counters);
        } else if marks.is_empty() {
            return Ok(None);
        }
        self.bookmark.files.update(marks);
        self.bookmark.to_bytes().map(Some)
    }

    fn outputs(&mut self) -> impl Iterator<Item = &mut Output> {
        std::iter::once(&mut self.output).chain(&mut self.dropped)
    }
}

/// Records past the limit on partitions are counted only in memory.
fn stored_records(counters: &Counters) -> u64 {
    counters.records(|reason| reason != Reason::OverLimit)
}
