//! A store in one file, on redb.

mod fault;
mod locks;
mod open;
mod overlay;
mod tables;
mod unsynced;

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use floodmark::store::{Pair, Store, StoreError, Write};
use redb::{Database, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable};

use self::fault::{Fault, contain};
use self::open::WRITER_VERIFIES_UP_TO_BYTES;
use self::tables::PAIRS;
use crate::access::Access;

/// Keeps its pairs in a file. Each write is atomic, and on the disk when it returns.
///
/// The file has one writer, and any number of readers beside it. A file that is damaged, foreign, newer
/// or another writer's is refused and left as it is. An empty file is an empty store. Only its owner may read it.
///
/// ```
/// use floodmark_stores::{RedbStore, Store};
///
/// let path = std::env::temp_dir().join(format!("orders-{}.state", std::process::id()));
/// RedbStore::open(&path)?.write(vec![(b"key".to_vec(), Some(b"value".to_vec()))])?;
/// assert_eq!(RedbStore::open_read_only(&path)?.get(&[b"key".to_vec()])?, [Some(b"value".to_vec())]);
/// # std::fs::remove_file(path)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RedbStore {
    /// Taken only on drop.
    handle: Option<Handle>,
    path: PathBuf,
}

enum Handle {
    /// The file is `untouched` until the first write. A state whose values are refused is thus left as it is, too.
    Writer { database: Database, untouched: Option<File> },
    /// A reader sees the one commit that was the last when it opened the file.
    Reader { commit: ReadTransaction, _database: Box<dyn ReadableDatabase + Send> },
}

impl fmt::Debug for RedbStore {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RedbStore").field("path", &self.path).finish_non_exhaustive()
    }
}

impl RedbStore {
    /// Opens the file as its one writer, and creates it if it is absent.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::open_for(path.as_ref(), Access::Create)
    }

    /// Opens a file that must exist, as its one writer.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::open_for(path.as_ref(), Access::Write)
    }

    /// Opens a file that must exist, and never changes it, even if a crash left it unclosed.
    ///
    /// It shows one commit, and can hold up a writer that is starting, so drop it soon.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::open_for(path.as_ref(), Access::Read)
    }

    /// Makes a store of an empty file that ends with the process. Its writes do not wait for the disk.
    pub fn temporary(unnamed: File) -> Result<Self, StoreError> {
        let path = PathBuf::from("the temporary file in TMPDIR");
        let database = contain(|| open::temporary(unnamed)).map_err(|fault| fault.at(&path))?;
        Ok(Self { handle: Some(Handle::Writer { database, untouched: None }), path })
    }

    pub(crate) fn open_for(path: &Path, access: Access) -> Result<Self, StoreError> {
        let open = || match access {
            Access::Read => {
                let database = open::for_reading(path)?;
                Ok(Handle::Reader { commit: database.begin_read()?, _database: database })
            }
            _ => open::for_writing(path, access).map(|(database, untouched)| Handle::Writer { database, untouched }),
        };
        Ok(Self { handle: Some(contain(open).map_err(|fault| fault.at(path))?), path: path.to_owned() })
    }

    fn with_pairs<T>(&self, work: impl FnOnce(Pairs) -> Result<T, Fault>) -> Result<T, StoreError> {
        let pairs = || match self.handle.as_ref().expect("the file is open until the store is dropped") {
            Handle::Writer { database, .. } => Ok::<_, Fault>(database.begin_read()?.open_table(PAIRS)?),
            Handle::Reader { commit, .. } => Ok(commit.open_table(PAIRS)?),
        };
        contain(|| work(pairs()?)).map_err(|fault| fault.at(&self.path))
    }
}

type Pairs = ReadOnlyTable<&'static [u8], &'static [u8]>;

impl Store for RedbStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.with_pairs(|pairs| {
            keys.iter().map(|key| Ok(pairs.get(key.as_slice())?.map(|value| value.value().to_vec()))).collect()
        })
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.with_pairs(|pairs| {
            let mut found = Vec::new();
            for pair in pairs.range(start.max(prefix)..)?.take(limit as usize) {
                let (key, value) = pair?;
                if !key.value().starts_with(prefix) {
                    break;
                }
                found.push((key.value().to_vec(), value.value().to_vec()));
            }
            Ok(found)
        })
    }

    fn write(&mut self, mut batch: Vec<Write>) -> Result<(), StoreError> {
        let Some(Handle::Writer { database, untouched }) = &mut self.handle else {
            return Err(Fault::ReadOnly.at(&self.path));
        };
        // The write is atomic, so only each key's steps need their order. Sorted, they visit each page once.
        batch.sort_by(|left, right| left.0.cmp(&right.0));
        let write = || {
            if let Some(file) = untouched {
                *database = open::take_over(file)?;
                *untouched = None;
            }
            let mut transaction = database.begin_write()?;
            // Without this, the first opening after a crash reads the whole file.
            transaction
                .set_quick_repair(fs::metadata(&self.path).is_ok_and(|it| it.len() > WRITER_VERIFIES_UP_TO_BYTES));
            let mut pairs = transaction.open_table(PAIRS)?;
            for (key, value) in batch {
                match value {
                    Some(value) => pairs.insert(key.as_slice(), value.as_slice())?,
                    None => pairs.remove(key.as_slice())?,
                };
            }
            drop(pairs);
            Ok(transaction.commit()?)
        };
        contain(write).map_err(|fault| fault.at(&self.path))
    }
}

impl Drop for RedbStore {
    fn drop(&mut self) {
        // Every write is durable already. If closing fails, the next opening repairs the file.
        let _ = contain(|| match self.handle.take() {
            Some(Handle::Writer { database, .. }) => Ok(database.close()?),
            _ => Ok(()),
        });
    }
}
