//! Opening a state file: lock it, inspect it without touching it, and only then let redb have it.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Read};
#[cfg(unix)]
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use redb::{Builder, Database, ReadableDatabase, ReadableTable, TableError};

use super::disk::Disk;
use super::fault::Fault;
use super::overlay::Overlay;
use super::tables::{FORMAT, FORMAT_VERSION, PAIRS};
use crate::access::Access;

const CACHE_BYTES: usize = 4 << 20;
const REDB_MAGIC: &[u8] = b"redb\x1a\n\xa9\r\n";
/// Above these sizes, opening relies on the checksum in each value, so that a long history does not slow a start.
/// A reader can harm nothing and often wants a single key.
const READER_VERIFIES_UP_TO_BYTES: u64 = 64 << 20;
pub(super) const WRITER_VERIFIES_UP_TO_BYTES: u64 = 192 << 20;

/// Returns the database and, if a writer has it behind an overlay, the file to [`take_over`] before it writes.
pub(super) fn open(path: &Path, access: Access) -> Result<(Database, Option<File>), Fault> {
    let file = open_locked(path, access)?;
    Ok(match (access, file.metadata()?.len()) {
        (Access::Read, 0) => (initialize(builder().create_with_backend(Overlay::new(file)?)?)?, None),
        (Access::Read, length) => (inspect(file, length <= READER_VERIFIES_UP_TO_BYTES)?, None),
        (_, 0) => (replace_empty(path)?, None),
        (_, length) => {
            let database = inspect(file.try_clone()?, length <= WRITER_VERIFIES_UP_TO_BYTES)?;
            keep_to_owner(&file)?;
            (database, Some(file))
        }
    })
}

pub(super) fn temporary(unnamed: File) -> Result<Database, Fault> {
    initialize(builder().create_with_backend(Disk::temporary(unnamed))?)
}

pub(super) fn take_over(file: &File) -> Result<Database, Fault> {
    Ok(builder().create_with_backend(Disk::new(file.try_clone()?))?)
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

fn open_locked(path: &Path, access: Access) -> Result<File, Fault> {
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => return Err(Fault::Directory),
        Ok(found) if !found.is_file() => return Err(Fault::NotRegular),
        Err(error) if error.kind() == io::ErrorKind::NotFound && access != Access::Create => return Err(Fault::Absent),
        _ => {}
    }
    let file = for_owner_only().read(true).write(access != Access::Read).create(access == Access::Create).open(path)?;
    lock(&file, access)?;
    // Between the opening and the lock, another writer may have replaced an empty file.
    if file.metadata()?.len() == 0 && fs::metadata(path)?.len() > 0 {
        return Err(Fault::InUse);
    }
    Ok(file)
}

/// The system releases the lock when the process ends, however it ends.
fn lock(file: &File, access: Access) -> Result<(), Fault> {
    let attempt = if access == Access::Read { file.try_lock_shared() } else { file.try_lock() };
    attempt.map_err(|error| match error {
        TryLockError::WouldBlock => Fault::InUse,
        TryLockError::Error(error) => error.into(),
    })
}

/// Opens the file behind an overlay, and makes sure that it is a state that this release reads.
fn inspect(file: File, verify_every_page: bool) -> Result<Database, Fault> {
    let mut head = Vec::new();
    (&file).take(REDB_MAGIC.len() as u64).read_to_end(&mut head)?;
    if head != REDB_MAGIC {
        return Err(Fault::NotRedb);
    }
    let database = builder().set_check_integrity_on_open(verify_every_page).create_with_backend(Overlay::new(file)?)?;
    let version = match database.begin_read()?.open_table(FORMAT) {
        Err(TableError::TableDoesNotExist(_)) => None,
        table => table?.get(())?.map(|version| version.value()),
    };
    match version {
        Some(FORMAT_VERSION) => Ok(database),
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
        lock(&draft, Access::Write)?;
        let database = initialize(builder().create_with_backend(Disk::new(draft))?)?;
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
