//! Parses the command line. clap's errors quote what they refuse, which may be a password or a control character.

use std::path::Path;
use std::{env, process};

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use floodmark_common::{WrongUsage, escape, passwords, report};
use floodmark_host::stores;

use crate::arguments::Arguments;

/// The arguments that the program opens, creates or connects to.
const PLACES: [&str; 10] =
    ["file", "files", "output", "dropped", "state", "schemas", "brokers", "metrics", "config", "directory"];

/// Ends the process after `--help`, or after a mistake that clap finds.
pub fn parse() -> Result<Arguments, WrongUsage> {
    let matches = Arguments::command().try_get_matches().unwrap_or_else(|error| exit(&error));
    check_places(&matches)?;
    Ok(Arguments::from_arg_matches(&matches).unwrap_or_else(|error| exit(&error)))
}

/// Refuses a password where it would become part of a path or of a host's name.
fn check_places(matches: &ArgMatches) -> Result<(), WrongUsage> {
    let Some((_, matches)) = matches.subcommand() else { return Ok(()) };
    for id in PLACES {
        for value in matches.try_get_raw(id).ok().flatten().into_iter().flatten() {
            let text = value.to_string_lossy();
            let is_url = (id == "state" && stores::is_url(&text)) || (id == "schemas" && text.contains("://"));
            let is_plainly_a_path =
                ["/", "./", "../"].iter().any(|start| text.starts_with(start)) && !text.contains("://");
            if !is_url && !is_plainly_a_path && passwords::is_in(&text) && !Path::new(value).exists() {
                return Err(WrongUsage(format!(
                    "{} seems to hold a password\n  \
                     only --state redis://… and --schemas https://… take one; if it is a path, begin it with ./",
                    passwords::hide(&text)
                )));
            }
        }
    }
    Ok(())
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
