//! The lines that `floodmark suppress` reads and prints.

use floodmark::limits::{MAX_CHANGE_PARTITIONS, MAX_VIEW_KEY_BYTES};
use floodmark::watermarks::KeyValue;
use floodmark::watermarks::lines::{parse, parse_for, print};

#[test]
fn numbers_keep_their_spelling() {
    let line = r#"{"source_ts":1,"partitions":[[1,1.0,1.00,1e400,-0.0,18446744073709551616,"1"]]}"#;
    assert_eq!(print(1, Some(&parse(line.as_bytes()).unwrap().delta)), line);
}

#[test]
fn escapes_spacing_and_other_members_make_no_difference() {
    let plain = parse(r#"{"source_ts":1,"partitions":[["é",2]]}"#.as_bytes()).unwrap();
    let loose = "\u{feff} { \"id\": 9, \"partitions\": [ [ \"\\u00e9\" , 2 ] ] , \"source_ts\" : 1 }\r\n";
    assert_eq!(parse(loose.as_bytes()), Ok(plain));
}

#[test]
fn only_json_numbers_are_numbers() {
    for spelling in ["", "+1", "01", "1.", ".5", "1 ", "1 2", "NaN", "-", "\"1\""] {
        assert!(KeyValue::number(spelling).is_err(), "{spelling}");
    }
}

#[test]
fn a_change_past_a_limit_is_refused_with_that_limit() {
    let line = |tuple: &str, count| format!(r#"{{"source_ts":1,"partitions":[{}]}}"#, vec![tuple; count].join(","));
    let refusal = |line: String| parse(line.as_bytes()).err().map(|error| error.to_string()).unwrap_or_default();
    assert_eq!(refusal(line("[]", MAX_CHANGE_PARTITIONS)), "");
    assert!(refusal(line("[]", MAX_CHANGE_PARTITIONS + 1)).contains("limit of 500000 partitions"));
    let longest = format!(r#"["{}"]"#, "x".repeat(MAX_VIEW_KEY_BYTES - 8));
    assert_eq!(refusal(line(&longest, 1024)), "");
    assert!(refusal(line(&longest, 1025)).contains("limit of 16 MiB of keys"));
    assert!(parse_for("v", line(&longest, 1024).as_bytes()).is_err());
}

#[test]
fn an_error_names_the_place_and_the_cause() {
    let cases: [(&[u8], &str); 11] = [
        (b"", "the line must be an object"),
        (b"[1,[]]", "the line must be an object"),
        (b"{\xff", "byte 2 is not UTF-8"),
        (br#"{"source_ts":1"#, "EOF while parsing an object at column 14"),
        (br#"{"source_ts":1}"#, "missing field `partitions`"),
        (br#"{"source_ts":1.5,"partitions":[]}"#, "source_ts must be an integer of 64 bits, not 1.5"),
        (br#"{"source_ts":9223372036854775808,"partitions":[]}"#, "source_ts must be an integer of 64 bits"),
        (br#"{"source_ts":1,"partitions":null}"#, r#"partitions must be a list of lists, or "all", not null"#),
        (br#"{"source_ts":1,"partitions":["eu"]}"#, r#"partitions[0] must be a list of key values, not "eu""#),
        (br#"{"source_ts":1,"partitions":[[],[1,{}]]}"#, "partitions[1][1] must be null, a boolean"),
        (br#"{"source_ts":1,"partitions":[["\ud800"]]}"#, "partitions[0][0] must be null, a boolean"),
    ];
    for (line, message) in cases {
        let error = parse(line).unwrap_err().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
