//! Coordinates against Venice's own answers, and against bad input.

use std::cmp::Ordering;
use std::collections::HashSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use floodmark::coordinates::{Coordinate, CoordinateError, CutShort, Fields, Position, Version, decode};
use serde_json::Value;

fn vectors(name: &str) -> Vec<Value> {
    let file =
        std::fs::read_to_string(format!("{}/tests/data/vectors/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert!(!file.is_empty());
    file.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn described(text: &Value) -> Value {
    let text = text.as_str().unwrap();
    let decoded = decode(text).unwrap();
    assert_eq!(decoded.warning, None);
    serde_json::to_value(Fields::describe(text, &decoded)).unwrap()
}

fn pair(vector: &Value) -> [Coordinate; 2] {
    ["a", "b"].map(|side| decode(vector[side].as_str().unwrap()).unwrap().coordinate)
}

fn at(position: Position) -> Coordinate {
    Coordinate::new("orders_v1", 3, position).unwrap()
}

fn stream(coordinate: &Coordinate, version: Version) -> Vec<u8> {
    STANDARD.decode(coordinate.encode(version).unwrap()).unwrap()
}

#[test]
fn venices_texts_decode_to_venices_fields() {
    for vector in vectors("coordinates") {
        assert_eq!(described(&vector["text"]), vector);
    }
}

#[test]
fn venices_fields_encode_to_venices_texts() {
    for mut vector in vectors("coordinates") {
        let text = vector["text"].take();
        let (coordinate, version) = Fields::parse(&vector.to_string()).unwrap();
        assert_eq!(coordinate.encode(version).unwrap(), text);
        assert_eq!(coordinate.with_factory(None).encode(version).unwrap(), text);
    }
}

#[test]
fn texts_of_other_plugins_avros_and_jdks_decode() {
    for mut vector in vectors("coordinates-unusual") {
        let found = described(&vector["text"]);
        vector.as_object_mut().unwrap().remove("why");
        if vector["offset"].is_null() {
            // Only the plug-in's class knows how it shows itself.
            vector["display"] = found["display"].clone();
        }
        assert_eq!(found, vector);
    }
}

#[test]
fn comparison_equality_and_hash_agree_with_venice() {
    for vector in vectors("comparisons") {
        let [a, b] = pair(&vector);
        assert_eq!(
            a.compare(&b).map_or(Value::from("error"), |order| (order as i8).into()),
            vector["result"],
            "{vector}"
        );
        assert_eq!(a == b, vector["equal"], "{vector}");
        assert_eq!(a.stable_hash() == b.stable_hash(), vector["equal"], "{vector}");
        assert_eq!(HashSet::from([a, b]).len() == 1, vector["equal"], "{vector}");
    }
}

#[test]
fn versions_sort_against_venice_and_its_cycle_remains() {
    for vector in vectors("comparisons-defective") {
        let [a, b] = pair(&vector);
        let ours = a.compare(&b).unwrap();
        let venices = if a.topic() == b.topic() { ours } else { ours.reverse() };
        assert_eq!(venices as i8, vector["result"], "{vector}");
    }
}

#[test]
fn a_plugins_positions_compare_only_where_their_bytes_need_no_reading() {
    let [one, two] = [1, 2].map(|byte| at(Position::Plugin { type_id: 7, bytes: vec![byte] }));
    assert_eq!(one.compare(&one), Ok(Ordering::Equal));
    assert_eq!(one.compare(&at(Position::Latest)), Ok(Ordering::Less));
    assert_eq!(one.compare(&two), Err(CoordinateError::PluginOrder(7, 7)));
}

#[test]
fn a_text_cut_after_its_position_warns_and_one_cut_before_fails() {
    for topic in ["a", "ab", "abc"] {
        let coordinate = Coordinate::new(topic, 0, Position::Offset(5)).unwrap();
        let head_bits = stream(&coordinate, Version::V1).len() * 8;
        let whole = coordinate.with_sequence_id(Some(9)).encode(Version::V3).unwrap();
        for length in 0..whole.trim_end_matches('=').len() {
            match decode(&whole[..length]) {
                Err(error) => assert!(length * 6 < head_bits || length % 4 == 1, "{length}: {error}"),
                Ok(cut) => {
                    assert_eq!((cut.version, cut.coordinate.sequence_id()), (Version::V1, None));
                    // Cut exactly at the position's end, it is a text of version 1.
                    assert_eq!(cut.warning, (length * 6 != head_bits).then_some(CutShort), "{length}");
                }
            }
        }
    }
}

#[test]
fn surroundings_padding_and_trailing_bytes_are_ignored() {
    let coordinate = at(Position::Offset(5));
    for version in [Version::V1, Version::V2, Version::V3] {
        let text = coordinate.encode(version).unwrap();
        assert_eq!(decode(&format!("\u{feff} {}\r\n", text.trim_end_matches('='))).unwrap(), decode(&text).unwrap());
    }
    let longer = decode(&STANDARD.encode([stream(&coordinate, Version::V3), vec![1, 2, 3]].concat())).unwrap();
    assert_eq!((longer.coordinate, longer.version, longer.warning), (coordinate, Version::V3, None));
}

#[test]
fn an_unknown_version_is_named() {
    let bytes = [stream(&at(Position::Latest), Version::V1), vec![0x77, 2, 0, 4]].concat();
    assert_eq!(decode(&STANDARD.encode(bytes)), Err(CoordinateError::UnknownVersion(4)));
}

#[test]
fn a_text_that_is_no_coordinate_says_why() {
    for (text, cause) in [
        ("", "cut short in the header"),
        ("not base64", "character 4 is ' '"),
        ("aGVsbG8=", "expected the header of a Java object stream at byte 0"),
        ("rO0ABXQAAmhp", "expected the topic at byte 4"),
        ("rO0ABXp///////8=", "cut short in the topic"),
    ] {
        let error = decode(text).unwrap_err().to_string();
        assert!(error.starts_with("the text is not a coordinate") && error.contains(cause), "{error}");
    }
}

#[test]
fn fields_that_make_no_text_say_why() {
    for (members, cause) in [
        (r#""version":3"#, "give an offset"),
        (r#""offset":-2"#, "offset -2 is below -1"),
        (r#""offset":1,"position_hex":"04""#, "offset disagrees"),
        (r#""offset":1,"version":4"#, "unknown coordinate version 4"),
        (r#""offset":1,"version":2,"sequence_id":5"#, "version 2 holds no sequence id"),
        (r#""offset":1,"sequence":5"#, "unknown field `sequence`"),
        (r#""position_type":-1,"position_hex":"00""#, "holds no bytes"),
        (r#""position_type":7,"position_hex":"0""#, "not pairs of hexadecimal digits"),
        (r#""position_type":7,"position_hex":"00""#, "needs its factory"),
    ] {
        let parsed = Fields::parse(&format!(r#"{{"topic":"t","partition":0,{members}}}"#));
        let error = parsed.and_then(|(coordinate, version)| coordinate.encode(version)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_topic_may_take_65535_bytes_and_no_more() {
    let encode = |length| Coordinate::new("a".repeat(length), 0, Position::Latest).unwrap().encode(Version::V3);
    assert_eq!(decode(&encode(65_535).unwrap()).unwrap().coordinate.topic().len(), 65_535);
    assert!(encode(65_536).unwrap_err().to_string().contains("the topic takes 65536 bytes"));
}

#[test]
fn any_coordinate_reads_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let topic: String = (0..random.usize(..400)).map(|_| random.char(..)).collect();
        let position = match random.u8(..3) {
            0 => Position::Offset(random.i64(-1..)),
            1 => Position::Earliest,
            _ => Position::Plugin { type_id: random.i32(1..), bytes: vec![random.u8(..); random.usize(..3000)] },
        };
        let coordinate = Coordinate::new(topic, random.i32(..), position).unwrap();
        let coordinate = coordinate.with_sequence_id(Some(random.i64(..))).with_factory(Some("a.Factory".into()));
        let back = decode(&coordinate.encode(Version::V3).unwrap()).unwrap().coordinate;
        assert_eq!(
            (&back, back.sequence_id(), back.factory()),
            (&coordinate, coordinate.sequence_id(), Some("a.Factory"))
        );
    }
}

#[test]
fn a_damaged_text_is_an_error_or_a_coordinate_that_reads_back() {
    let mut random = fastrand::Rng::with_seed(2);
    let good = stream(&at(Position::Offset(1 << 40)), Version::V3);
    for _ in 0..20_000 {
        let mut bad = good.clone();
        for _ in 0..random.u8(1..4) {
            bad[random.usize(..good.len())] = random.u8(..);
        }
        if let Ok(found) = decode(&STANDARD.encode(bad)) {
            assert_eq!(decode(&found.coordinate.encode(found.version).unwrap()).unwrap().coordinate, found.coordinate);
        }
    }
}
