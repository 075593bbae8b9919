//! The SIMD scanner, shapes and stencils, against serde_json. Each line of the input is one value.

#![no_main]

use floodmark::internals::{Envelope, Shapes, all_fields, number, skip_value, unescape};
use serde_json::value::RawValue;

fn fields(envelope: Envelope<'_>) -> String {
    let raw: Vec<_> = all_fields().map(|(field, _)| envelope.raw(field)).collect();
    format!("{:?} {raw:?} {:?}", envelope.form(), envelope.columns())
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut shapes = Shapes::new(1, 40).with_stencils();
    for line in data.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).take(8) {
        let (end, mut contents) = (skip_value(line, 0), Vec::new());
        assert!(end <= Some(line.len()));
        if serde_json::from_slice::<&RawValue>(line).is_ok() {
            assert_eq!(end, Some(line.len()));
        }
        let string_end = unescape(line, 0, &mut contents);
        if let Ok(expected) = serde_json::from_slice::<String>(line) {
            assert_eq!((string_end, contents), (Some(line.len()), expected.into_bytes()));
        }
        let parsed = str::from_utf8(line).ok().filter(|text| !text.starts_with('+')).and_then(|text| text.parse().ok());
        assert_eq!(number::signed(line), parsed);

        // A new reader has no shapes, so it asks serde_json. The scanner is laxer: it does not look into rows.
        let expected = Shapes::new(1, 0).read(0, line).map(fields);
        for _ in 0..2 {
            let found = shapes.read(0, line).map(fields);
            assert!(expected.is_none() || found == expected);
        }
    }
});
