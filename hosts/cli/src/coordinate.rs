//! `floodmark coordinate`.

use anyhow::{Context, Result};
use floodmark_common::{report, state};
use floodmark_host::Coordinates;
use floodmark_host::coordinate::Coordinate;
use floodmark_host::stores::MemoryStore;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the fields of a coordinate's text as JSON
    Decode { text: String },
    /// Print the text of a coordinate that is given as JSON
    #[command(after_help = r#"Example:
  floodmark coordinate encode '{"topic": "orders_v1", "partition": 3, "offset": 42}'"#)]
    Encode { json: String },
    /// Print -1, 0 or 1 as the first coordinate is before, level with or after the second
    Compare { first: String, second: String },
}

pub fn run(command: &Command) -> Result<()> {
    let mut instance = state::start(MemoryStore::default())?;
    let mut coordinates = instance.coordinates();
    let answer = match command {
        Command::Decode { text } => {
            decode(&mut coordinates, text)?;
            coordinates.text_to_json(text)?
        }
        Command::Encode { json } => coordinates.json_to_text(json)?,
        Command::Compare { first, second } => {
            let first = decode(&mut coordinates, first).context("the first coordinate")?;
            let second = decode(&mut coordinates, second).context("the second coordinate")?;
            (coordinates.compare(&first, &second)? as i8).to_string()
        }
    };
    report::print(answer + "\n")
}

fn decode(coordinates: &mut Coordinates<'_>, text: &str) -> Result<Coordinate> {
    let decoded = coordinates.decode(text)?;
    if let Some(warning) = decoded.warning {
        report::say(format_args!("warning: {warning}"));
    }
    Ok(decoded.coordinate)
}
