//! Several runs of one program, and their spread.

use std::fmt;
use std::process::Command;

use anyhow::Result;

use crate::measure::{self, Cost};

/// It prints as three cells: CPU seconds, wall seconds and the highest peak of memory.
#[derive(Debug, Clone, Default)]
pub struct Runs(pub Vec<Cost>);

/// Some figures in rising order. It prints as their median, and their range if there are several.
#[derive(Debug, Clone)]
pub struct Spread(Vec<f64>);

/// A machine's speed drifts, so the programs take turns, and each run is compared with the one beside it.
pub fn in_turn<const N: usize>(rounds: usize, programs: [&dyn Fn() -> Command; N]) -> Result<[Runs; N]> {
    let mut all = std::array::from_fn(|_| Runs::default());
    for _ in 0..rounds {
        for (runs, program) in all.iter_mut().zip(programs) {
            runs.0.push(measure::timed(program())?);
        }
    }
    Ok(all)
}

impl Runs {
    pub fn of(&self, figure: impl Fn(&Cost) -> f64) -> Spread {
        self.0.iter().map(figure).collect()
    }

    /// Divides a figure of each run by that of the same round's run of `other`.
    pub fn over(&self, other: &Self, figure: impl Fn(&Cost) -> f64) -> Spread {
        self.0.iter().zip(&other.0).map(|(own, other)| figure(own) / figure(other)).collect()
    }

    pub fn cpu_over(&self, other: &Self) -> Spread {
        self.over(other, |cost| cost.cpu_s)
    }

    pub fn peak_mb(&self) -> f64 {
        self.0.iter().map(|cost| cost.peak_mb).fold(0.0, f64::max)
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} | {} | {:.0}", self.of(|it| it.cpu_s), self.of(|it| it.wall_s), self.peak_mb())
    }
}

impl Spread {
    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2].midpoint(self.0[(self.0.len() - 1) / 2])
    }

    pub fn times(&self, factor: f64) -> Self {
        self.0.iter().map(|figure| figure * factor).collect()
    }
}

impl FromIterator<f64> for Spread {
    fn from_iter<I: IntoIterator<Item = f64>>(figures: I) -> Self {
        let mut figures = Vec::from_iter(figures);
        figures.sort_by(f64::total_cmp);
        Self(figures)
    }
}

impl fmt::Display for Spread {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(2);
        write!(formatter, "{:.digits$}", self.median())?;
        let [lowest, .., highest] = self.0[..] else { return Ok(()) };
        write!(formatter, " ({lowest:.digits$}–{highest:.digits$})")
    }
}
