//! Standard input and output as files, which have no buffer and can be asked what they are.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

pub fn stdin() -> io::Result<File> {
    as_file(io::stdin())
}

pub fn stdout() -> io::Result<File> {
    as_file(io::stdout())
}

fn as_file(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}
