//! Keeps a run from writing over its own input, state or other output.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Arguments;
use crate::arguments::WrongUsage;
use crate::input::Input;

#[derive(Debug, PartialEq, Eq)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Absent(PathBuf),
}

pub fn check_distinct(arguments: &Arguments, input: &Input) -> Result<()> {
    let stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let files = [
        ("the input", of_regular_file(&input.file.metadata()?)),
        ("--state", arguments.state.as_deref().and_then(|state| of_path(state.as_ref()))),
        match &arguments.output {
            Some(path) => ("--output", of_path(path)),
            None => ("standard output", of_regular_file(&stdout.metadata()?)),
        },
        ("--dropped", arguments.dropped.as_deref().and_then(of_path)),
    ];
    for (number, (name, identity)) in files.iter().enumerate() {
        if let Some((other, _)) = files[..number].iter().find(|other| identity.is_some() && other.1 == *identity) {
            return Err(WrongUsage(format!("{other} and {name} are the same file; give each its own")).into());
        }
    }
    Ok(())
}

/// Says whether `--state` names a file that is not there yet.
pub fn is_absent(state: &str) -> bool {
    !floodmark_host::stores::is_url(state) && !Path::new(state).exists()
}

fn of_path(path: &Path) -> Option<Identity> {
    match fs::metadata(path) {
        Ok(metadata) => of_regular_file(&metadata),
        Err(_) => {
            let path = std::path::absolute(path).ok()?;
            Some(Identity::Absent(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
        }
    }
}

fn of_regular_file(metadata: &Metadata) -> Option<Identity> {
    metadata.is_file().then(|| Identity::Existing { device: metadata.dev(), inode: metadata.ino() })
}
