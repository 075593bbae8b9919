//! A store in one file, on redb.

mod disk;
mod fault;
mod open;
mod overlay;
mod tables;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use floodmark::store::{Pair, Store, StoreError, Write};
use redb::{Database, ReadOnlyTable, ReadableDatabase, ReadableTable};

use self::fault::{Fault, contain};
use self::open::WRITER_VERIFIES_UP_TO_BYTES;
use self::tables::PAIRS;
use crate::access::Access;

/// Keeps its pairs in a file. Each write is atomic, and on the disk when it returns.
///
/// The file has one writer or any number of readers at a time. A file that is damaged, foreign, newer
/// or in use is refused and left as it is. An empty file is an empty store. Only its owner may read it.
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
#[derive(Debug)]
pub struct RedbStore {
    /// Taken only on drop.
    database: Option<Database>,
    /// The file, until the first write. A state whose values are refused is thus left as it is, too.
    untouched: Option<File>,
    path: PathBuf,
    access: Access,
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
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::open_for(path.as_ref(), Access::Read)
    }

    /// Makes a store of an empty file that ends with the process. Its writes do not wait for the disk.
    pub fn temporary(unnamed: File) -> Result<Self, StoreError> {
        let path = PathBuf::from("the temporary file in TMPDIR");
        let database = contain(|| open::temporary(unnamed)).map_err(|fault| fault.at(&path))?;
        Ok(Self { database: Some(database), untouched: None, path, access: Access::Write })
    }

    pub(crate) fn open_for(path: &Path, access: Access) -> Result<Self, StoreError> {
        let (database, untouched) = contain(|| open::open(path, access)).map_err(|fault| fault.at(path))?;
        Ok(Self { database: Some(database), untouched, path: path.to_owned(), access })
    }

    fn with_database<T>(&self, work: impl FnOnce(&Database) -> Result<T, Fault>) -> Result<T, StoreError> {
        let database = self.database.as_ref().expect("the database is open until the store is dropped");
        contain(|| work(database)).map_err(|fault| fault.at(&self.path))
    }
}

fn pairs(database: &Database) -> Result<ReadOnlyTable<&'static [u8], &'static [u8]>, Fault> {
    Ok(database.begin_read()?.open_table(PAIRS)?)
}

impl Store for RedbStore {
    fn get(&mut self, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, StoreError> {
        self.with_database(|database| {
            let pairs = pairs(database)?;
            keys.iter().map(|key| Ok(pairs.get(key.as_slice())?.map(|value| value.value().to_vec()))).collect()
        })
    }

    fn scan(&mut self, prefix: &[u8], start: &[u8], limit: u32) -> Result<Vec<Pair>, StoreError> {
        self.with_database(|database| {
            let mut found = Vec::new();
            for pair in pairs(database)?.range(start.max(prefix)..)?.take(limit as usize) {
                let (key, value) = pair?;
                if !key.value().starts_with(prefix) {
                    break;
                }
                found.push((key.value().to_vec(), value.value().to_vec()));
            }
            Ok(found)
        })
    }

    fn write(&mut self, batch: Vec<Write>) -> Result<(), StoreError> {
        if self.access == Access::Read {
            return Err(Fault::ReadOnly.at(&self.path));
        }
        if let Some(file) = &self.untouched {
            let take_over = || open::take_over(file).map(|database| drop(self.database.replace(database)));
            contain(take_over).map_err(|fault| fault.at(&self.path))?;
            self.untouched = None;
        }
        self.with_database(|database| {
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
        })
    }
}

impl Drop for RedbStore {
    fn drop(&mut self) {
        // Every write is durable already. If closing fails, the next opening repairs the file.
        let _ = contain(|| Ok(self.database.take().map(Database::close).transpose()?));
    }
}
