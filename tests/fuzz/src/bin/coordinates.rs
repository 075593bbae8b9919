//! A coordinate's text and JSON, and a line of `suppress`: each is an error, or reads back as it was.

#![no_main]

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use floodmark::coordinates::{Fields, decode, store_name};
use floodmark::watermarks::lines;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let text = String::from_utf8_lossy(data);
    store_name(&text);
    let from_json = Fields::parse(&text).and_then(|(coordinate, version)| coordinate.encode(version));
    let texts = [STANDARD.encode(data), text.into()].into_iter().chain(from_json);
    for found in texts.filter_map(|text| decode(&text).ok()) {
        let again = decode(&found.coordinate.encode(found.version).unwrap()).unwrap().coordinate;
        assert_eq!((&again, again.to_string()), (&found.coordinate, found.coordinate.to_string()));
        assert!(again.compare(&found.coordinate).unwrap().is_eq());
    }
    if let Ok(change) = lines::parse(data) {
        assert_eq!(lines::parse(lines::print(change.source_ts, Some(&change.delta)).as_bytes()), Ok(change));
    }
});
