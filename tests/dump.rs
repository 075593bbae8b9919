//! Records as command-line tools print them.

use floodmark::dump::{Dump, Parser, Sieve, TooLong};
use floodmark::limits::MAX_RECORD_BYTES;
use floodmark::record::Record;
use serde_json::json;

fn awkward_text(random: &mut fastrand::Rng) -> String {
    (0..random.usize(..60))
        .map(|_| random.choice(Vec::from_iter("\"\\{}[]|,\né😀\u{1}plain ".chars())).unwrap())
        .collect()
}

/// Spells each record as `topic|partition|offset|timestamp|headers|key|value`.
fn spelled(dump: &Dump) -> Vec<String> {
    let text = String::from_utf8_lossy;
    let number = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
    let records = (0..dump.batch.len()).filter_map(|number| dump.batch.get(number));
    records
        .map(|it| {
            let headers: Vec<_> = it.headers.iter().map(|(name, value)| [text(name), text(value)].join("=")).collect();
            let numbers = [it.partition.map(i64::from), it.offset, it.timestamp_ms].map(number).join("|");
            format!("{}|{numbers}|{}|{}|{}", it.topic, headers.join(";"), text(it.key), text(it.value))
        })
        .collect()
}

fn read(text: &str) -> Vec<String> {
    spelled(&Dump::of(text.as_bytes()))
}

#[test]
fn kcat_and_rpk_give_the_same_record() {
    for text in [
        r#"{"topic":"t","partition":1,"offset":7,"tstype":"create","ts":5,"broker":1,"headers":["a","b","c",null],"key":"k","payload":"{\"v\":1}"}"#,
        r#"{"topic":"t","partition":1,"offset":7,"ts":5,"headers":{"a":["b"],"c":[null]},"key":"k","payload":{"v":1},"value_schema_id":2}"#,
        r#"{"topic":"t","key":"k","value":"{\"v\":1}","headers":[{"key":"a","value":"b"},{"key":"c"}],"timestamp":5,"partition":1,"offset":7}"#,
        r#"{"topic":"t","partition":1.0,"offset":"7","ts":5.0,"headers":["a","b","c",null],"key":"k","payload":"{\"v\":1}"}"#,
        r#"{"headers": ["a", "b", "c", null], "key": "k", "offset": 7, "partition": 1, "payload": "{\"v\":1}", "topic": "t", "ts": 5}"#,
    ] {
        assert_eq!(read(text), [r#"t|1|7|5|a=b;c=|k|{"v":1}"#], "{text}");
    }
}

#[test]
fn a_line_in_kcats_own_order_reads_as_it_does_with_a_space_added() {
    let line = r#"{"topic":"t","partition":1,"offset":7,"tstype":"create","ts":5,"broker":1,"headers":["a","b"],"key":"k","payload":"v"}"#;
    for (place, byte) in (1..line.len()).flat_map(|place| b"\"\\-09,:n}x".map(|byte| (place, byte))) {
        let mut changed = line.as_bytes().to_vec();
        changed[place] = byte;
        let [fast, plain] = [&b"{"[..], b"{ "].map(|start| Dump::of(&[start, &changed[1..]].concat()));
        assert_eq!(fast.places[0].shows_key, plain.places[0].shows_key);
        assert!(!fast.places[0].shows_key || spelled(&fast) == spelled(&plain), "{}", changed.escape_ascii());
    }
}

#[test]
fn a_value_that_the_tool_left_out_is_no_tombstone() {
    let line = |members| read(&format!(r#"{{"topic":"t","partition":0,"offset":0{members}}}"#));
    assert_eq!([line(""), line(r#","payload":null"#), line(r#","value_size":0"#)], [["t|0|0||||"]; 3]);
    assert_eq!(
        [line(r#","payload":null,"payload_error":"no schema""#), line(r#","value_size":9"#)],
        [["t|0|0||||?"]; 2]
    );
}

#[test]
fn a_row_with_columns_named_like_a_wrapper_is_a_bare_value() {
    for row in [r#"{"id":1,"topic":"t","payload":"p"}"#, r#"{"topic":"t","payload":"p","__lsn":5}"#, r#"{"topic":"t"}"#]
    {
        assert_eq!(read(row), [format!("||-1||||{row}")]);
    }
}

#[test]
fn the_console_consumer_may_print_any_of_its_columns() {
    for (line, expected) in [
        ("null", "||-1||||null"),
        ("{\"id\":1}\tnull", "||-1|||{\"id\":1}|"),
        ("LogAppendTime:5\tPartition:1\tOffset:7\tDelivery:1\tnull\t{}", "|1|7|5|||{}"),
        ("NO_TIMESTAMP\tNO_HEADERS\t{}", "||-1||||{}"),
        ("new:{\"a\":1,\"b\":2},__op:d,x:null\t7\t{}", "||-1||new={\"a\":1,\"b\":2};__op=d;x=|7|{}"),
    ] {
        assert_eq!(read(line), [expected], "{line}");
    }
}

#[test]
fn an_indented_object_that_is_cut_short_takes_no_other_record_with_it() {
    let dump = Dump::of(b"{\n  \"topic\": \"t\",\n{\n  \"key\": \"k\",\n  \"value\": \"v\"\n}\nlast");
    assert_eq!(spelled(&dump)[1..], ["||-3|||k|v", "||-7||||last"]);
}

#[test]
fn records_are_what_serde_json_wrote_however_the_text_is_saved_and_cut() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let (mut text, mut expected) = (String::from(if random.bool() { "\u{feff}" } else { "" }), Vec::new());
        for offset in 0..random.usize(..8) {
            let [key, value, header] = [(); 3].map(|()| awkward_text(&mut random));
            let record =
                json!({"topic": "t", "offset": offset, "headers": ["h", header], "key": key, "payload": value});
            text += &match random.u8(..4) {
                0 => format!("{record:#}\n"),
                1 => format!("{record}\n \n\n"),
                2 => format!("{record}\n"),
                _ => {
                    expected.push(format!("||{offset}|||k|v"));
                    text += &format!("Offset:{offset}\tk\tv\n");
                    continue;
                }
            };
            expected.push(format!("t||{offset}||h={header}|{key}|{value}"));
        }
        let text = if random.bool() { text.replace('\n', "\r\n") } else { text }.into_bytes();

        let (mut parser, mut dump, mut used, mut arrived) = (Parser::default(), Dump::default(), 0, 0);
        while arrived < text.len() {
            arrived = text.len().min(arrived + random.usize(1..12));
            used += parser.read(&text[used..arrived], &mut dump).unwrap();
        }
        parser.read_rest(&text[used..], &mut dump);
        assert_eq!(spelled(&dump), expected);
        let lines = |dump: &Dump| dump.places.iter().map(|place| place.line).collect::<Vec<_>>();
        assert_eq!(lines(&dump), lines(&Dump::of(&text)));
    }
}

#[test]
fn a_record_past_the_limit_is_named_once_those_before_it_are_read() {
    for ending in ["", "\n", "\nnext\n"] {
        let text = format!("first\n{}{ending}", "x".repeat(MAX_RECORD_BYTES + 1)).into_bytes();
        let (mut parser, mut dump) = (Parser::default(), Dump::default());
        assert_eq!(parser.read(&text, &mut dump), Ok(6));
        assert_eq!(parser.read(&text[6..], &mut dump), Err(TooLong { line: 2 }));
    }
    let at_the_limit = format!("{}\r\n", "x".repeat(MAX_RECORD_BYTES)).into_bytes();
    assert_eq!(Parser::default().read(&at_the_limit, &mut Dump::default()), Ok(at_the_limit.len()));
}

#[test]
fn reading_in_place_gives_the_same_records_or_leaves_the_text_to_the_usual_way() {
    let bare = "{\"after\":1} \r\n\n{\"source\":{}}\n";
    for (other, is_in_place) in
        [("", true), ("{\"after\":\t2}\n", false), ("{\"key\":\"k\",\"payload\":null}\n", false)]
    {
        let text = format!("{bare}{other}{{\"after\":").into_bytes();
        let (mut parser, mut dump, mut usual) = (Parser::default(), Dump::default(), Dump::default());
        let (used, usual_used) = (parser.read_in_place(&text, &mut dump), Parser::default().read(&text, &mut usual));
        assert_eq!(used.is_some(), is_in_place);
        match used {
            Some(_) => dump.batch.swap_data(&mut text.clone()),
            None => assert_eq!(parser.read(&text, &mut dump), usual_used),
        }
        assert_eq!(dump.places, usual.places);
        assert!((0..usual.places.len()).all(|number| dump.batch.get(number) == usual.batch.get(number)));
    }
}

#[test]
fn an_export_may_end_in_any_blank() {
    for blank in [" ", "\t", "\r", "\x0c"] {
        assert_eq!(Dump::of(format!("[{{}},x{blank}\n{blank}").as_bytes()).places.len(), 2);
    }
}

#[test]
fn a_sieve_gives_the_same_text_wherever_it_is_cut_or_has_to_wait() {
    let mut random = fastrand::Rng::with_seed(3);
    let cases: [(&[u8], &[u8]); 3] = [
        (b"\xef\xbb\xbfkeep \xff\r\ndrop\n\nkeep", b"keep \xff\r\nkeep\n"),
        (b"{\n \"drop\": 1\n}\n{\n \"keep\": 2\n}\n", b"{\n \"keep\": 2\n}\n"),
        (b"[{\"drop\":1},{\"keep\":2},{\"drop\":3},{\"keep\":4}]\n", b"[{\"keep\":2},{\"keep\":4}]\n"),
    ];
    let mut sieve = Sieve::default();
    for (mut rest, expected) in cases.into_iter().cycle().take(300) {
        let (mut passed, mut has_waited) = (Vec::new(), false);
        while !rest.is_empty() || has_waited {
            let length = if std::mem::take(&mut has_waited) { 0 } else { random.usize(..9).min(rest.len()) };
            let piece = rest.split_off(..length).unwrap();
            let judge = |record: &Record<'_>| {
                has_waited = random.bool();
                Ok::<_, TooLong>((!has_waited).then(|| record.value.windows(4).any(|it| it == b"keep")))
            };
            passed.extend(sieve.sift(piece, rest.is_empty(), judge).unwrap());
        }
        assert_eq!(passed.escape_ascii().to_string(), expected.escape_ascii().to_string());
    }
}
