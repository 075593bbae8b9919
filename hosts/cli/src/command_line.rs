//! Parses the command line. clap's errors quote what they refuse, which may be a password or a control character.

use std::{env, process};

use clap::{CommandFactory, FromArgMatches};

use crate::arguments::{Arguments, WrongUsage};
use crate::{escape, passwords, report};

/// Ends the process after `--help`, or after a mistake that clap finds.
pub fn parse() -> Result<Arguments, WrongUsage> {
    let matches = Arguments::command().try_get_matches().unwrap_or_else(|error| exit(&error));
    passwords::check_places(&matches)?;
    Ok(Arguments::from_arg_matches(&matches).unwrap_or_else(|error| exit(&error)))
}

/// clap may quote any part of an argument, so the error that is shown comes from arguments that are safe in full.
fn exit(error: &clap::Error) -> ! {
    let safe_arguments = env::args_os().map(|it| escape::line(&passwords::hide(&it.to_string_lossy())));
    match Arguments::command().try_get_matches_from(safe_arguments) {
        Err(safe_error) if safe_error.kind() == error.kind() => safe_error.exit(),
        _ if !error.use_stderr() => error.exit(),
        _ => {
            report::say(format_args!("error: {}\n  for more information, try --help", error.kind()));
            process::exit(error.exit_code())
        }
    }
}
