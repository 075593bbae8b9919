//! Draws the steps of a workload.

use fastrand::Rng;

use super::workload::SESSIONS;
use super::{Action, Step, pick};

/// A few transactions that are full of twins, and then crash upon crash, with nothing after to mend a sink.
pub fn tangled_steps(random: &mut Rng) -> Vec<Step> {
    let mut steps = Vec::new();
    for _ in 0..random.usize(2..4) {
        for _ in 0..random.usize(1..5) {
            let (key, value, count) = (random.u32(..2), random.u32(..3), random.u32(2..5));
            let (put, flip) = (Action::Put { key, value }, Action::Flip { key, times: count });
            let action =
                pick(random, &[put, put, flip, Action::Copy { key, value, rows: count }, Action::Delete { key }]);
            steps.push(Step::Statement { session: 0, table: 0, action });
        }
        steps.push(Step::Commit { session: 0 });
    }
    steps.extend((0..random.usize(1..8)).map(|_| Step::Crash { seed: random.u32(..) }));
    steps
}

/// Any mix of steps.
pub fn random_steps(random: &mut Rng) -> Vec<Step> {
    // A rewind is noticed only in a long stream, and a visit is stored in chunks only if it is long.
    let length = if random.u8(..40) == 0 { random.usize(200..600) } else { random.usize(4..60) };
    let most_rows = if random.u8(..200) == 0 { 600 } else { pick(random, &[4, 4, 4, 24]) };
    let (keys, values, sessions) =
        (pick(random, &[1, 2, 4, 12]), pick(random, &[2, 3, 1000]), random.usize(1..=SESSIONS));
    let mut sometimes = |weight: usize, one_in: u8| if random.u8(..one_in) == 0 { weight } else { 0 };
    let rare = (600 / length).min(20);
    let weights = [
        200,
        sometimes(20, 6),
        sometimes(if most_rows > 24 { 5 } else { 40 }, 2),
        sometimes(60, 2),
        20 + sometimes(80, 2),
        sometimes(40, 2),
        sometimes(20, 3),
        60 + sometimes(200, 2),
        5,
        2 * rare + sometimes(4 * rare, 2),
        sometimes(rare, 6),
        sometimes(rare, 6),
        sometimes(rare, if length < 200 { 6 } else { 1 }),
    ];
    let total: usize = weights.iter().sum();
    let step = |_| {
        let mut rest = random.usize(..total);
        let kind = weights.iter().position(|&weight| rest.checked_sub(weight).map(|less| rest = less).is_none());
        let (session, table) = (random.usize(..sessions), random.usize(..6));
        let (key, value) = (random.u32(..keys), random.u32(..values));
        let statement = |action| Step::Statement { session, table, action };
        match kind {
            Some(0) => statement(Action::Put { key, value }),
            Some(1) => statement(Action::PutUnreadably { key, value }),
            Some(2) => statement(Action::Copy { key, value, rows: random.u32(2..=most_rows) }),
            Some(3) => statement(Action::Flip { key, times: random.u32(2..6) }),
            Some(4) => statement(Action::Delete { key }),
            Some(5) => statement(Action::MoveKey { key, to: random.u32(..=keys) }),
            Some(6) => statement(Action::Truncate),
            Some(7) => Step::Commit { session },
            Some(8) => Step::Heartbeat,
            Some(9) => Step::Crash { seed: random.u32(..) },
            Some(10) => Step::IncrementalSnapshot,
            Some(11) => Step::Snapshot { rows: random.usize(..12) },
            _ => Step::Rewind,
        }
    };
    let steps: Vec<Step> = (0..length).map(step).collect();
    // A connector that has died once often dies again, in its replay.
    let most_crashes = pick(random, &[1, 3, 8]);
    let repeated = |step| match step {
        Step::Crash { .. } => {
            (0..random.usize(1..=most_crashes)).map(|_| Step::Crash { seed: random.u32(..) }).collect()
        }
        step => vec![step],
    };
    steps.into_iter().flat_map(repeated).collect()
}
