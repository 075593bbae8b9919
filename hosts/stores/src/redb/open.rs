//! Opening a state file: lock it, inspect it without touching it, and only then let redb have it.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use redb::backends::FileBackend;
use redb::{Builder, ConcurrencyMode, Database, DatabaseError, ReadableDatabase, ReadableTable, TableError};

use super::fault::Fault;
use super::locks;
use super::overlay::Overlay;
use super::tables::{FORMAT, FORMAT_VERSION, PAIRS};
use super::unsynced::Unsynced;
use crate::access::Access;

const CACHE_BYTES: usize = 1 << 20;
const REDB_MAGIC: &[u8] = b"redb\x1a\n\xa9\r\n";
/// Above these sizes, opening relies on the checksum in each value, so that a long history does not slow a start.
/// A reader can harm nothing and often wants a single key.
const READER_VERIFIES_UP_TO_BYTES: u64 = 64 << 20;
pub(super) const WRITER_VERIFIES_UP_TO_BYTES: u64 = 192 << 20;

/// Returns the database and, if it is behind an overlay, the file to [`take_over`] before the first write.
pub(super) fn for_writing(path: &Path, access: Access) -> Result<(Database, Option<File>), Fault> {
    let file = open_file(path, access)?;
    locks::be_the_writer(&file)?;
    match file.metadata()?.len() {
        // Between the opening and the lock, another writer may have replaced an empty file.
        0 if fs::metadata(path)?.len() > 0 => Err(Fault::InUse),
        0 => Ok((replace_empty(path)?, None)),
        length => {
            let database = inspect(file.try_clone()?, length <= WRITER_VERIFIES_UP_TO_BYTES)?;
            keep_to_owner(&file)?;
            Ok((database, Some(file)))
        }
    }
}

pub(super) fn for_reading(path: &Path) -> Result<Box<dyn ReadableDatabase + Send>, Fault> {
    locks::patiently(|| {
        let file = open_file(path, Access::Read)?;
        if !locks::hold_gate_open(&file)? {
            return match shared().open_read_only_with_backend(FileBackend::new(file)) {
                // The writer is still repairing the file, or has just died.
                Err(DatabaseError::RepairAborted | DatabaseError::DatabaseAlreadyOpen) => Ok(None),
                outcome => {
                    let database = outcome?;
                    check_format(&database).map(|()| Some(Box::new(database) as Box<_>))
                }
            };
        }
        Ok(Some(Box::new(match file.metadata()?.len() {
            0 => initialize(builder().create_with_backend(Overlay::new(file)?)?)?,
            length => inspect(file, length <= READER_VERIFIES_UP_TO_BYTES)?,
        }) as Box<_>))
    })
}

pub(super) fn temporary(unnamed: File) -> Result<Database, Fault> {
    initialize(builder().create_with_backend(Unsynced(FileBackend::new(unnamed)))?)
}

pub(super) fn take_over(file: &File) -> Result<Database, Fault> {
    locks::close_gate(file)?;
    Ok(shared().create_with_backend(FileBackend::new(file.try_clone()?))?)
}

/// A state holds the seed of its hashes, with which a record could be made to pass for another.
fn for_owner_only() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    options.mode(0o600);
    options
}

/// Takes all rights from the group and from others. Only the file's owner can, so another writer leaves them.
fn keep_to_owner(file: &File) -> io::Result<()> {
    #[cfg(unix)]
    if file.metadata()?.permissions().mode() & 0o077 != 0
        && let Err(error) = file.set_permissions(fs::Permissions::from_mode(0o600))
        && !matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported)
    {
        return Err(error);
    }
    Ok(())
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// For a file that one process writes while others read it.
fn shared() -> Builder {
    let mut builder = builder();
    builder.set_concurrency_mode(ConcurrencyMode::SingleWriter);
    builder
}

fn open_file(path: &Path, access: Access) -> Result<File, Fault> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => return Err(Fault::Directory),
        Ok(found) if !found.is_file() => return Err(Fault::NotRegular),
        Err(error) if error.kind() == io::ErrorKind::NotFound && access != Access::Create => return Err(Fault::Absent),
        _ => {}
    }
    Ok(for_owner_only().read(true).write(access != Access::Read).create(access == Access::Create).open(path)?)
}

/// Opens the file behind an overlay, and makes sure that it is a state that this release reads.
fn inspect(file: File, verify_every_page: bool) -> Result<Database, Fault> {
    let mut head = Vec::new();
    (&file).take(REDB_MAGIC.len() as u64).read_to_end(&mut head)?;
    if head != REDB_MAGIC {
        return Err(Fault::NotRedb);
    }
    let database = builder().set_check_integrity_on_open(verify_every_page).create_with_backend(Overlay::new(file)?)?;
    check_format(&database)?;
    Ok(database)
}

fn check_format(database: &impl ReadableDatabase) -> Result<(), Fault> {
    let version = match database.begin_read()?.open_table(FORMAT) {
        Err(TableError::TableDoesNotExist(_)) => None,
        table => table?.get(())?.map(|version| version.value()),
    };
    match version {
        Some(FORMAT_VERSION) => Ok(()),
        Some(version) => Err(Fault::newer_format(version)),
        None => Err(Fault::OtherProgram),
    }
}

/// Builds a database beside the empty file and renames it into place, so that a crash leaves
/// either the empty file or a whole database.
fn replace_empty(path: &Path) -> Result<Database, Fault> {
    // The rename must replace what a symbolic link points to, not the link.
    let path = fs::canonicalize(path)?;
    let draft_path = path.with_added_extension("floodmark-draft");
    // Someone may have a draft open that a crash left, so it is never used again.
    let _ = fs::remove_file(&draft_path);
    let draft = for_owner_only().read(true).write(true).create_new(true).open(&draft_path)?;
    let build = || -> Result<Database, Fault> {
        locks::be_the_writer(&draft)?;
        let database = initialize(take_over(&draft)?)?;
        fs::rename(&draft_path, &path)?;
        #[cfg(unix)]
        if let Some(directory) = path.parent() {
            File::open(directory)?.sync_all()?;
        }
        Ok(database)
    };
    build().inspect_err(|_| drop(fs::remove_file(&draft_path)))
}

fn initialize(database: Database) -> Result<Database, Fault> {
    let transaction = database.begin_write()?;
    transaction.open_table(FORMAT)?.insert((), FORMAT_VERSION)?;
    transaction.open_table(PAIRS)?;
    transaction.commit()?;
    Ok(database)
}
