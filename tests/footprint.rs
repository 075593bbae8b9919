//! The bound on the memory that a broker module needs to read a record.

use floodmark::footprint;
use floodmark::record::Record;

#[test]
fn the_members_of_a_transaction_weigh_as_much_as_those_of_a_source() {
    let members: Vec<_> = (0..1_000).map(|number| format!(r#""{number}":0"#)).collect();
    let bound = |name: &str| {
        let value = format!(r#"{{"op":"c","{name}":{{{}}}}}"#, members.join(","));
        footprint::of_change(&Record { value: value.as_bytes(), ..Record::default() }, 0)
    };
    assert!(bound("transaction") >= bound("source") && bound("source") > 2 * bound("after"));
}
