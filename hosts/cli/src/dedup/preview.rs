//! A file that a dry run wrote is labelled as such, so that the next run, dry or not, may replace it.
//!
//! The label is an extended attribute. Where the file system has none, the file counts as foreign, which is safe.

use std::fs::File;
use std::io;

use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};

use super::file_mark::ending_hash;

const ATTRIBUTE: &str = "user.floodmark.dry-run";

pub fn label(file: &File) {
    if let Ok(label) = label_of(file) {
        let _ = fsetxattr(file, ATTRIBUTE, &label, XattrFlags::empty());
    }
}

/// Says whether `file` is as a dry run left it.
pub fn is_preview(file: &File) -> bool {
    let mut stored = [0; 16];
    fgetxattr(file, ATTRIBUTE, &mut stored).is_ok() && label_of(file).is_ok_and(|label| label == stored)
}

/// Empties `file`, and takes any label off it.
pub fn clear(file: &File) -> io::Result<()> {
    file.set_len(0)?;
    let _ = fremovexattr(file, ATTRIBUTE);
    Ok(())
}

/// An attribute outlives its file's contents, so the label describes them.
fn label_of(file: &File) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len();
    Ok([length.to_le_bytes(), ending_hash(file, length)?.to_le_bytes()].concat())
}
