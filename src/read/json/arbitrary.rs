//! Random JSON, rich in the bytes that the scanner treats specially.

use serde_json::Value;

pub fn text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 14] = ["\"", "\\", "{", "}", "[", "]", "|", ",", "\n", "é", "😀", "\u{1}", "a", "plain text"];
    (0..random.usize(..24)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

pub fn value(random: &mut fastrand::Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 5 } else { 7 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => (random.i64(..) >> random.u32(..64)).into(),
        3 => (random.f64() * 10f64.powi(random.i32(-30..30))).into(),
        4 => text(random).into(),
        5 => (0..random.usize(..4)).map(|_| value(random, depth - 1)).collect(),
        _ => Value::Object((0..random.usize(..4)).map(|_| (text(random), value(random, depth - 1))).collect()),
    }
}
