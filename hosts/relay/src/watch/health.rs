//! Whether a relay is alive, whether it does its work, and how far behind it is.

use std::time::{Duration, Instant};

/// A relay comes round its loop many times a second, unless a transaction or a request is held up.
const READY_SILENCE: Duration = Duration::from_secs(10);

/// Every wait is shorter than this, even the restore that `max.poll.interval.ms` allows.
const LIVE_SILENCE: Duration = Duration::from_secs(600);

/// Kafka is asked every few seconds. Without an answer for this long, a partition may have records that are not known.
const CONTACT_SILENCE_MS: i64 = 15_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    WaitingForKafka,
    WaitingForInput,
    WaitingForGroup,
    Restoring,
    /// Some partition of the inputs has no relay.
    Uncovered,
    StandingBy,
    Relaying,
}

/// What the relay last reported.
#[derive(Debug, Clone, Copy)]
pub struct Health {
    pub work: Work,
    pub at: Instant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lag {
    pub offsets: i64,
    /// All that had come by this time has been relayed.
    pub whole_at_ms: i64,
}

impl Default for Health {
    fn default() -> Self {
        Self { work: Work::WaitingForKafka, at: Instant::now() }
    }
}

impl Health {
    pub fn why_not_live(&self, now: Instant) -> Option<String> {
        (now - self.at > LIVE_SILENCE).then(|| format!("stuck for {} s", (now - self.at).as_secs()))
    }

    pub fn why_not_ready(&self, now: Instant) -> Option<String> {
        Some(String::from(match self.work {
            Work::StandingBy | Work::Relaying if now - self.at <= READY_SILENCE => return None,
            Work::StandingBy | Work::Relaying | Work::WaitingForKafka => "waiting for Kafka",
            Work::WaitingForInput => "waiting for an input topic",
            Work::WaitingForGroup => "waiting for the group to share out the partitions",
            Work::Restoring => "restoring the state",
            Work::Uncovered => "some partition of the inputs has no relay",
        }))
    }
}

impl Lag {
    pub fn seconds(&self, now_ms: i64) -> f64 {
        let age_ms = now_ms.saturating_sub(self.whole_at_ms).max(0);
        if self.offsets == 0 && age_ms < CONTACT_SILENCE_MS { 0.0 } else { age_ms as f64 / 1000.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relay_that_is_held_up_is_unready_long_before_it_is_dead() {
        let health = Health { work: Work::Relaying, at: Instant::now() };
        let after = |seconds| {
            let now = health.at + Duration::from_secs(seconds);
            (health.why_not_ready(now).is_none(), health.why_not_live(now).is_none())
        };
        assert_eq!([1, 11, 601].map(after), [(true, true), (false, true), (false, false)]);
    }

    #[test]
    fn lag_grows_in_an_outage_although_no_record_is_known_to_wait() {
        let lag = Lag { offsets: 0, whole_at_ms: 0 };
        assert_eq!([5_000, 60_000].map(|now_ms| lag.seconds(now_ms)), [0.0, 60.0]);
    }
}
