//! The WIT's `reason` is frozen, so a later reason reaches a host as the nearest frozen one, and as text.

use crate::dedup::{Original, Reason, Verdict};

/// How many of [`Reason::ALL`] the WIT has.
pub const FROZEN: usize = 20;

/// Returns `reason` if it is among the first `known`, or else one that passes or drops as `reason` does.
pub fn nearest(reason: Reason, known: usize) -> Reason {
    match reason {
        _ if (reason as usize) < known => reason,
        _ if !reason.passes() => Reason::Repeat,
        _ if reason.is_unproven() => Reason::NoProof,
        _ => Reason::New,
    }
}

/// The place and the exact name of each later reason among the verdicts of one call.
#[derive(Debug, Default)]
pub struct Later(pub Vec<(u32, String)>);

impl Later {
    /// Returns the verdict at `place` as a host with `known` reasons gets it, and notes a reason that was replaced.
    pub fn replace(&mut self, place: usize, verdict: Verdict, known: usize) -> Verdict {
        let reason = nearest(verdict.reason, known);
        if reason == verdict.reason {
            return verdict;
        }
        self.0.push((place as u32, verdict.reason.name().into()));
        // Packed verdicts have one original for each repeat, and no other.
        let original = verdict.original.unwrap_or(Original { partition: None, offset: None });
        Verdict { reason, original: (reason == Reason::Repeat).then_some(original) }
    }

    /// Puts back the exact reasons that this release knows.
    pub fn restore(&self, verdicts: &mut [Verdict]) {
        for (place, name) in &self.0 {
            let exact = Reason::ALL.iter().find(|reason| reason.name() == name);
            if let (Some(verdict), Some(&exact)) = (verdicts.get_mut(*place as usize), exact) {
                verdict.reason = exact;
            }
        }
    }
}
