//! The stretch of broker time in which `full-in-range` is exact.

use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::Error;

const DEFAULT_PAD_MS: i64 = 60 * 60 * 1000;

/// From `start` to `end` inclusive, with a pad before it in which changes are already remembered.
///
/// ```
/// use floodmark::dedup::TimeRange;
///
/// let range = TimeRange::parse("2026-03-01 12:00", "2026-03-01T15:30:00+02:00", None)?;
/// assert_eq!(range.end_ms() - range.start_ms(), 90 * 60 * 1000);
/// # Ok::<(), floodmark::dedup::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeRange {
    start_ms: i64,
    end_ms: i64,
    pad_start_ms: i64,
}

impl TimeRange {
    /// Takes milliseconds since 1970 UTC. The pad starts an hour before `start_ms` unless it is given.
    pub fn new(start_ms: i64, end_ms: i64, pad_start_ms: Option<i64>) -> Result<Self, Error> {
        let pad_start_ms = pad_start_ms.unwrap_or(start_ms.saturating_sub(DEFAULT_PAD_MS));
        if start_ms >= end_ms {
            Err(Error::Invalid("there is no time between start and end; end must be later than start".into()))
        } else if pad_start_ms > start_ms {
            Err(Error::Invalid("pad-start is later than start; it must be the same or earlier".into()))
        } else {
            Ok(Self { start_ms, end_ms, pad_start_ms })
        }
    }

    /// Takes dates and times, year first. They are UTC unless they name an offset.
    pub fn parse(start: &str, end: &str, pad_start: Option<&str>) -> Result<Self, Error> {
        let parse = |name: &str, text: &str| {
            epoch_ms(text).ok_or_else(|| {
                Error::Invalid(format!(
                    "{name} is {text:?}, which is not a time; write it as 2026-03-01, \
                     \"2026-03-01 12:00:00\" (UTC) or 2026-03-01T12:00:00+02:00"
                ))
            })
        };
        let pad_start = pad_start.map(|text| parse("pad-start", text)).transpose()?;
        Self::new(parse("start", start)?, parse("end", end)?, pad_start)
    }

    /// Returns the first instant of the range.
    pub fn start_ms(&self) -> i64 {
        self.start_ms
    }

    /// Returns the last instant of the range.
    pub fn end_ms(&self) -> i64 {
        self.end_ms
    }

    /// Returns the first instant of the pad.
    pub fn pad_start_ms(&self) -> i64 {
        self.pad_start_ms
    }
}

/// Reads a date or a time, year first. It is UTC unless it names an offset.
pub fn epoch_ms(text: &str) -> Option<i64> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let text = ["UTC", "GMT"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text).trim_end();
    let text = text.replacen('/', "-", 2).replace(" +", "+").replace(" -", "-");
    let pieces = Pieces::parse(&text).ok().filter(|pieces| pieces.time_zone_annotation().is_none())?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    Some(pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(local).ok()?.as_millisecond())
}
