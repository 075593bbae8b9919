//! Shell completions and manual pages, both made from the definition of the command line.

use std::path::Path;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use floodmark_common::report;

use crate::arguments::Arguments;

pub fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "floodmark", &mut script);
    report::print_verbatim(&script)
}

pub fn write_pages(directory: &Path) -> Result<()> {
    clap_mangen::generate_to(Arguments::command(), directory)
        .with_context(|| format!("cannot write the manual pages to {}", directory.display()))
}
