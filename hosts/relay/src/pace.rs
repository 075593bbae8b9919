//! Sizes the batches, so that a transaction ends well within its timeout even under a quota.

use std::time::Duration;

const MIN_BYTES: usize = 4 << 10;
const FIRST_BYTES: usize = 1 << 20;
const MAX_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub batch_bytes: usize,
    target: Duration,
    has_been_slow: bool,
}

impl Pace {
    pub fn new(transaction_timeout: Duration) -> Self {
        Self { batch_bytes: FIRST_BYTES, target: transaction_timeout / 8, has_been_slow: false }
    }

    /// Takes note of a transaction of so many bytes, which took so long.
    pub fn after(self, bytes: usize, took: Duration, has_committed: bool) -> Self {
        let batch_bytes = if took > self.target {
            // A failure shows only that it would have taken longer still.
            let share = self.target.div_duration_f64(took) / if has_committed { 1.0 } else { 2.0 };
            (bytes as f64 * share) as usize
        } else if has_committed && bytes >= self.batch_bytes && took < self.target / 2 {
            // A quota allows a burst and then stalls, so one quick batch says little.
            self.batch_bytes + self.batch_bytes / if self.has_been_slow { 8 } else { 1 }
        } else {
            self.batch_bytes
        };
        let has_been_slow = self.has_been_slow || took > self.target;
        Self { batch_bytes: batch_bytes.clamp(MIN_BYTES, MAX_BYTES), has_been_slow, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(20);

    /// Returns the pace after a hundred full batches, and how many of those timed out.
    fn run(mut pace: Pace, bytes_a_second: f64) -> (Pace, usize) {
        let mut timeouts = 0;
        for _ in 0..100 {
            let took = Duration::from_secs_f64(pace.batch_bytes as f64 / bytes_a_second);
            timeouts += usize::from(took > TIMEOUT);
            pace = pace.after(pace.batch_bytes, took.min(TIMEOUT), took <= TIMEOUT);
        }
        (pace, timeouts)
    }

    #[test]
    fn batches_shrink_after_one_timeout_and_grow_again_when_the_quota_goes() {
        let (quick, _) = run(Pace::new(TIMEOUT), 1e8);
        let (slow, timeouts) = run(quick, 200e3);
        assert_eq!((quick.batch_bytes, timeouts), (MAX_BYTES, 1));
        assert!((250_000..=500_000).contains(&slow.batch_bytes), "{slow:?}");
        assert_eq!(run(slow, 1e8).0.batch_bytes, MAX_BYTES);
    }
}
