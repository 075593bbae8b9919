//! A view's watermarks in a store.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Delta, Partition, Watermark, decide, layout};
use crate::store::{self, Key, Space, StateError, Store, Write, value};

/// How many entries `oldest` reads at first, and then if a torn write has left that one behind.
const OLDEST_READS: [u32; 2] = [1, 64];
const VIEWS_PER_PAGE: u32 = 256;

/// How a view stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ViewSummary {
    /// The view's name.
    pub name: String,
    /// How many partitions have a watermark. A torn write can leave the count too high.
    pub partitions: u64,
    /// The partition that lags most.
    pub oldest: Option<Watermark>,
}

/// Lists the views that have a watermark, by name.
pub fn views<S: Store + ?Sized>(store: &mut S) -> Result<Vec<ViewSummary>, StateError> {
    let mut views = Vec::new();
    store::for_each_page(store, &Key::new(Space::View).into_vec(), VIEWS_PER_PAGE, |store, page| {
        for pair in &page {
            let (name, partitions) = layout::read_size(pair)?;
            views.push(ViewSummary { name: name.into(), partitions, oldest: View::new(store, name).oldest()? });
        }
        Ok(())
    })?;
    views.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(views)
}

/// The watermarks of one view. It holds no state of its own, so making one costs nothing.
#[derive(Debug)]
pub struct View<'a, S: ?Sized> {
    store: &'a mut S,
    name: &'a str,
}

/// What the store holds for some partitions of a view.
#[derive(Default)]
struct Stored {
    size: u64,
    marks: BTreeMap<Partition, i64>,
}

impl<'a, S: Store + ?Sized> View<'a, S> {
    /// Names a view. One that has never been written has no watermarks.
    pub fn new(store: &'a mut S, name: &'a str) -> Self {
        Self { store, name }
    }

    /// Applies [`decide`], and stores the advanced watermarks at once, in one read and at most one write.
    ///
    /// If the caller crashes before it recomputes the survivors, an older change to them is
    /// suppressed all the same. [`View::judge`] and [`View::commit`] close that gap.
    pub fn suppress(&mut self, source_ts: i64, delta: Delta) -> Result<Option<Delta>, StateError> {
        let (mut survivors, batch) = self.plan(vec![Change { source_ts, delta }])?;
        self.write(batch)?;
        Ok(survivors.pop().flatten())
    }

    /// Returns what [`View::suppress`] would return for each change in turn, in one read and no write.
    ///
    /// ```
    /// # use floodmark::{store::MemoryStore, watermarks::{Change, Delta, View}};
    /// # let mut store = MemoryStore::default();
    /// let mut totals = View::new(&mut store, "totals");
    /// let changes = vec![Change { source_ts: 100, delta: Delta::Partitions(vec![vec!["eu".into()]]) }];
    ///
    /// let survivors = totals.judge(changes.clone())?;
    /// assert!(survivors[0].is_some() && totals.oldest()?.is_none());
    /// // Recompute the survivors here. To roll back, just do not commit.
    /// totals.commit(changes)?;
    /// assert!(totals.oldest()?.is_some());
    /// # Ok::<(), floodmark::store::StateError>(())
    /// ```
    pub fn judge(&mut self, changes: Vec<Change>) -> Result<Vec<Option<Delta>>, StateError> {
        let mut marks = self.read(touched(&changes))?.marks;
        Ok(changes.into_iter().map(|change| decide(&mut marks, change)).collect())
    }

    /// Advances the watermarks for changes that have been applied, in one read and at most one write.
    ///
    /// A commit reads afresh and lowers nothing, so commits may come late, twice or in any order.
    pub fn commit(&mut self, changes: Vec<Change>) -> Result<(), StateError> {
        let (_, batch) = self.plan(changes)?;
        self.write(batch)
    }

    /// Returns the least watermark. It reads two keys, and writes none.
    ///
    /// After torn writes it reads up to 130, and the answer may be too old, but never too new.
    pub fn oldest(&mut self) -> Result<Option<Watermark>, StateError> {
        let prefix = layout::prefix(Space::WatermarkOrder, self.name);
        let mut lower_bound = None;
        for limit in OLDEST_READS {
            let page = self.store.scan(&prefix, &prefix, limit)?;
            let entries = page.iter().map(layout::read_entry).collect::<Result<Vec<_>, _>>()?;
            let keys: Vec<_> = entries.iter().map(|entry| layout::watermark_key(self.name, &entry.partition)).collect();
            for ((entry, key), bytes) in entries.into_iter().zip(&keys).zip(store::get_all(self.store, &keys)?) {
                if bytes.map(|bytes| value::decode(key, &bytes)).transpose()? == Some(entry.source_ts) {
                    return Ok(Some(entry));
                }
                lower_bound = Some(entry);
            }
            if page.len() < limit as usize {
                return Ok(None);
            }
        }
        Ok(lower_bound)
    }

    /// Removes the watermarks of `partitions`, and returns how many had one.
    pub fn forget(&mut self, partitions: &[Partition]) -> Result<u64, StateError> {
        let Stored { size, marks } = self.read(partitions.iter().collect())?;
        let forgotten = marks.len() as u64;
        let mut batch: Vec<Write> =
            marks.iter().flat_map(|(partition, &source_ts)| layout::remove(self.name, partition, source_ts)).collect();
        batch.extend((forgotten > 0).then(|| layout::set_size(self.name, size.saturating_sub(forgotten))));
        self.write(batch)?;
        Ok(forgotten)
    }

    /// Removes the whole view, a page at a time. It decodes nothing, so it also clears a damaged one.
    pub fn forget_all(&mut self) -> Result<(), StateError> {
        // Watermarks go before their entries, and the view stays listed until both have gone.
        [Space::Watermark, Space::WatermarkOrder, Space::View]
            .into_iter()
            .try_for_each(|space| store::delete_all(self.store, &layout::prefix(space, self.name)))
    }

    /// Returns the survivors of each change, and the write that advances them.
    fn plan(&mut self, changes: Vec<Change>) -> Result<(Vec<Option<Delta>>, Vec<Write>), StateError> {
        let stored = self.read(touched(&changes))?;
        let mut marks = stored.marks.clone();
        let survivors = changes.into_iter().map(|change| decide(&mut marks, change)).collect();

        // The size goes first, so that a view with a watermark is always listed.
        let added = (marks.len() - stored.marks.len()) as u64;
        let mut batch = Vec::from_iter((added > 0).then(|| layout::set_size(self.name, stored.size + added)));
        for (partition, &to) in &marks {
            let from = stored.marks.get(partition).copied();
            if from != Some(to) {
                batch.extend(layout::advance(self.name, partition, from, to));
            }
        }
        Ok((survivors, batch))
    }

    fn read(&mut self, partitions: BTreeSet<&Partition>) -> Result<Stored, StateError> {
        let mut stored = Stored::default();
        if partitions.is_empty() {
            return Ok(stored);
        }
        let mut keys: Vec<_> = partitions.iter().map(|partition| layout::watermark_key(self.name, partition)).collect();
        keys.push(layout::size_key(self.name));
        let mut found = keys.iter().zip(store::get_all(self.store, &keys)?);
        if let Some((key, Some(bytes))) = found.next_back() {
            stored.size = value::decode(key, &bytes)?;
        }
        for (partition, (key, bytes)) in partitions.into_iter().zip(found) {
            if let Some(bytes) = bytes {
                stored.marks.insert(partition.clone(), value::decode(key, &bytes)?);
            }
        }
        Ok(stored)
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StateError> {
        if !batch.is_empty() {
            self.store.write(batch)?;
        }
        Ok(())
    }
}

fn touched(changes: &[Change]) -> BTreeSet<&Partition> {
    changes.iter().flat_map(|change| change.delta.partitions()).collect()
}
