//! Each call that Java can make. `floodmark.Call` lists them in the same order.

use std::sync::LazyLock;

use floodmark::named;
use floodmark_host::stores::{RedbStore, Store};
use floodmark_host::view::TrackerSettings;
use floodmark_host::{Batch, Component, DEFAULT_MEMORY_LIMIT_BYTES, Error, Filter, Instance, Tracker, coordinate};
use serde::Deserialize;

use crate::callback::{JavaSchemas, JavaStore};
use crate::wire::{self, Bytes, Coordinate, Delta, Partition, success};

const MACHINE_CODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/floodmark.cwasm"));

/// It is compiled again if this processor lacks a feature of the one that built the jar.
static COMPONENT: LazyLock<Result<Component, Error>> = LazyLock::new(|| {
    // SAFETY: the build script wrote this with `Component::serialize`.
    unsafe { Component::deserialize(MACHINE_CODE) }.or_else(|_| Component::builtin())
});

#[derive(Deserialize)]
pub enum Location<'a> {
    Java { default_history: u64 },
    File(&'a str),
    FileToRead(&'a str),
}

impl Location<'_> {
    fn start(self, memory_limit_bytes: usize) -> Result<Instance, Error> {
        let store: Box<dyn Store + Send> = match self {
            Self::Java { default_history } => Box::new(JavaStore { default_history }),
            Self::File(path) => Box::new(RedbStore::open(path)?),
            Self::FileToRead(path) => Box::new(RedbStore::open_read_only(path)?),
        };
        Instance::with(&COMPONENT.clone()?, store, memory_limit_bytes)
    }
}

type Named = Vec<(String, String)>;
type Changes = Vec<(i64, Delta)>;

/// Records and the piece of a dump come beside the call.
#[derive(Deserialize)]
pub enum Call<'a> {
    OpenState(Location<'a>),
    OpenFilter { location: Location<'a>, settings: wire::Settings, memory_limit_bytes: Option<usize> },
    OpenTracker { location: Location<'a>, view: String, columns: Vec<String>, named: Named },

    Judge { has_schemas: bool },
    Sift { is_last: bool, has_schemas: bool },
    JudgeDecoded(Vec<wire::Decoded<'a>>),
    SetPartitionCount(&'a str, u32),
    Commit(Option<&'a [u8]>),
    Rollback,
    TakeNotices,
    Stats,

    Status(&'a str),
    Reach(&'a str),
    Bookmark(&'a str),
    Reset(&'a str, &'a str),

    Read { columns: Vec<String>, has_schemas: bool },
    Views,
    Suppress(&'a str, i64, Delta),
    JudgeView(&'a str, Changes),
    CommitView(&'a str, Changes),
    Oldest(&'a str),
    Forget(&'a str, Vec<Partition>),
    ForgetOlder(&'a str, i64),
    ForgetView(&'a str),

    Track { has_schemas: bool },
    TrackChanges(Changes),
    Due,
    IsFull,

    Create(Coordinate),
    Compare(Coordinate, Coordinate),
    Equal(Coordinate, Coordinate),
    Hash(Coordinate),
    StoreName(&'a str),
    Display(Coordinate),
    Encode(Coordinate, u8),
    Decode(&'a str),
    TextToJson(&'a str),
    JsonToText(&'a str),
}

#[derive(Default)]
pub enum Session {
    #[default]
    Unopened,
    State(Instance),
    Filter(Filter),
    Tracker(Tracker),
}

type Answer = Result<Vec<u8>, Error>;

impl Session {
    pub fn answer(&mut self, call: Call<'_>, batch: &Batch) -> Answer {
        let mut schemas = JavaSchemas::default();
        match self {
            Self::Unopened => {
                *self = open(call)?;
                success(())
            }
            Self::State(instance) => ask_instance(instance, call, batch),
            Self::Filter(filter) => {
                let answer = ask_filter(filter, call, batch, &mut schemas);
                if schemas.has_failed { filter.rollback().and(answer) } else { answer }
            }
            Self::Tracker(tracker) => {
                let answer = ask_tracker(tracker, call, batch, &mut schemas);
                if schemas.has_failed { tracker.rollback().and(answer) } else { answer }
            }
        }
    }
}

/// Settings are checked first, so that wrong ones leave no file behind.
fn open(call: Call<'_>) -> Result<Session, Error> {
    match call {
        Call::OpenState(location) => location.start(DEFAULT_MEMORY_LIMIT_BYTES).map(Session::State),
        Call::OpenFilter { location, settings, memory_limit_bytes } => {
            let settings = settings.lift()?;
            let instance = location.start(memory_limit_bytes.unwrap_or(Filter::memory_limit_bytes(&settings)))?;
            Filter::open_in(instance, settings).map(Session::Filter)
        }
        Call::OpenTracker { location, view, columns, named } => {
            let mut settings = TrackerSettings { view, columns, ..TrackerSettings::default() };
            named::tracker::apply(&mut settings, &named).map_err(Error::Invalid)?;
            Tracker::open_in(location.start(DEFAULT_MEMORY_LIMIT_BYTES)?, settings).map(Session::Tracker)
        }
        _ => Err(wire::broken("nothing is open")),
    }
}

fn ask_filter(filter: &mut Filter, call: Call<'_>, batch: &Batch, schemas: &mut JavaSchemas) -> Answer {
    match call {
        Call::Judge { has_schemas: false } => success(wire::verdicts(&filter.judge_batch(batch)?)),
        Call::Judge { has_schemas: true } => success(wire::verdicts(&filter.judge_batch_with(batch, schemas)?)),
        Call::Sift { is_last, has_schemas } => {
            let sifted = match has_schemas {
                true => filter.judge_dump_with(batch.data(), is_last, schemas)?,
                false => filter.judge_dump(batch.data(), is_last)?,
            };
            success((Bytes(&sifted.passed), Vec::from_iter(sifted.reasons.iter().map(|&reason| reason as u8))))
        }
        Call::JudgeDecoded(changes) => {
            let records = floodmark::packed::all_records(batch.data(), batch.index()).map_err(wire::broken)?;
            let changes = Vec::from_iter(changes.into_iter().zip(records).map(|(change, record)| change.lift(record)));
            success(wire::verdicts(&filter.judge_decoded(&changes)?))
        }
        Call::SetPartitionCount(topic, count) => success(filter.set_partition_count(topic, count)?),
        Call::Commit(bookmark) => success(filter.commit(bookmark)?),
        Call::Rollback => success(filter.rollback()?),
        Call::TakeNotices => {
            success(Vec::from_iter(filter.take_notices()?.into_iter().map(|it| (it.kind, it.subject, it.message))))
        }
        Call::Stats => filter.stats().and_then(|it| success((wire::counters(&it.counters), it.remembered, it.window))),
        _ => ask_instance(filter.instance(), call, batch),
    }
}

fn ask_tracker(tracker: &mut Tracker, call: Call<'_>, batch: &Batch, schemas: &mut JavaSchemas) -> Answer {
    match call {
        Call::Track { has_schemas: false } => success(wire::readings(tracker.read_batch(batch)?)),
        Call::Track { has_schemas: true } => success(wire::readings(tracker.read_batch_with(batch, schemas)?)),
        Call::TrackChanges(changes) => success(wire::survivors(tracker.judge_changes(&wire::lift_changes(changes)?)?)),
        Call::Due => success(wire::delta(tracker.due()?)),
        Call::IsFull => success(tracker.is_full()?),
        Call::Commit(_) => success(tracker.commit()?),
        Call::Rollback => success(tracker.rollback()?),
        _ => ask_instance(tracker.instance(), call, batch),
    }
}

fn ask_instance(it: &mut Instance, call: Call<'_>, batch: &Batch) -> Answer {
    match call {
        Call::Status(stream) => success(Vec::from_iter(it.status(stream)?.into_iter().map(wire::status))),
        Call::Reach(stream) => {
            let all = it.reach(stream)?.into_iter();
            success(Vec::from_iter(all.map(|it| (it.topic, it.partition, it.changes, it.since_ms, it.has_archive))))
        }
        Call::Bookmark(stream) => success(it.bookmark(stream)?),
        Call::Reset(stream, topic) => success(it.reset(stream, topic)?),

        Call::Read { columns, has_schemas: false } => success(wire::readings(it.read_changes(&columns, batch)?)),
        Call::Read { columns, has_schemas: true } => {
            success(wire::readings(it.read_changes_with(&columns, batch, &mut JavaSchemas::default())?))
        }
        Call::Views => {
            let all = it.views()?.into_iter();
            success(Vec::from_iter(all.map(|view| (view.name, view.partitions, view.oldest.map(wire::watermark)))))
        }
        Call::Suppress(view, source_ts, delta) => {
            success(it.view(view).suppress(source_ts, &wire::lift_delta(delta)?)?.map(wire::delta))
        }
        Call::JudgeView(view, changes) => success(wire::survivors(it.view(view).judge(&wire::lift_changes(changes)?)?)),
        Call::CommitView(view, changes) => success(it.view(view).commit(&wire::lift_changes(changes)?)?),
        Call::Oldest(view) => success(it.view(view).oldest()?.map(wire::watermark)),
        Call::Forget(view, partitions) => success(it.view(view).forget(&wire::lift_partitions(partitions)?)?),
        Call::ForgetOlder(view, source_ts) => success(it.view(view).forget_older(source_ts)?),
        Call::ForgetView(view) => success(it.view(view).forget_all()?),

        Call::Create(parts) => {
            let coordinate::Coordinate { topic, partition, position, sequence_id, .. } = parts.into();
            success(Coordinate::from(it.coordinates().create(&topic, partition, &position, sequence_id)?))
        }
        Call::Compare(a, b) => success(it.coordinates().compare(&a.into(), &b.into())? as i32),
        Call::Equal(a, b) => success(it.coordinates().equal(&a.into(), &b.into())?),
        Call::Hash(coordinate) => success(it.coordinates().hash(&coordinate.into())?),
        Call::StoreName(topic) => success(it.coordinates().store_name(topic)?),
        Call::Display(coordinate) => success(it.coordinates().display(&coordinate.into())?),
        Call::Encode(coordinate, version) => success(it.coordinates().encode(&coordinate.into(), version)?),
        Call::Decode(text) => {
            let decoded = it.coordinates().decode(text)?;
            success((Coordinate::from(decoded.coordinate), decoded.version, decoded.warning))
        }
        Call::TextToJson(text) => success(it.coordinates().text_to_json(text)?),
        Call::JsonToText(json) => success(it.coordinates().json_to_text(json)?),
        _ => Err(wire::broken("the call is not for what is open")),
    }
}
