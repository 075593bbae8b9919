//! The checks that every store passes. Run them from a test of a new one.
//!
//! ```
//! use floodmark_stores::{MemoryStore, conformance};
//!
//! conformance::check(&mut MemoryStore::default());
//! ```

use floodmark::store::{MemoryStore, Pair, Store, Write};

/// Checks reads, scans and writes against `wit/store.wit`. The store must be empty, and is left so.
///
/// # Panics
///
/// At the first rule that the store breaks, with a message that states the rule.
pub fn check(store: &mut dyn Store) {
    assert_eq!(scan(store, b"", b"", 1), [], "the suite needs an empty store");
    for rule in [
        reads_answer_in_the_order_asked,
        steps_apply_in_order,
        keys_and_values_are_any_bytes,
        scans_keep_to_prefix_start_and_limit,
        large_values_and_batches_fit,
        mixed_calls_agree_with_a_plain_map,
    ] {
        rule(store);
        clear(store);
    }
}

/// Runs [`check`], and checks that writes outlast the store and that it has one writer at a time.
///
/// Each call of `open` must open the same place for writing. It must be empty, and is left so.
///
/// # Panics
///
/// At the first rule that the store breaks, with a message that states the rule.
pub fn check_durable<S: Store, E: std::fmt::Debug>(mut open: impl FnMut() -> Result<S, E>) {
    let mut first = open().expect("the first writer gets in");
    check(&mut first);
    write(&mut first, vec![put(b"kept", b"1"), put(b"deleted", b"2")]);
    assert!(open().is_err(), "a second writer is refused");
    write(&mut first, vec![delete(b"deleted")]);
    drop(first);

    let mut next = open().expect("a writer gets in once the last has gone");
    assert_eq!(scan(&mut next, b"", b"", 9), [(b"kept".to_vec(), b"1".to_vec())], "writes outlast their writer");
    clear(&mut next);
}

fn reads_answer_in_the_order_asked(store: &mut dyn Store) {
    write(store, vec![put(b"a", b"1"), put(b"b", b"2")]);
    let (one, two) = (Some(b"1".to_vec()), Some(b"2".to_vec()));
    assert_eq!(
        get(store, &[b"b", b"x", b"a", b"b"]),
        [two.clone(), None, one, two],
        "each key has its answer, in order"
    );
    assert_eq!(get(store, &[]), [], "no keys have no answers");
}

fn steps_apply_in_order(store: &mut dyn Store) {
    write(store, vec![]);
    write(store, vec![put(b"a", b"1"), delete(b"a"), delete(b"b"), put(b"b", b"2"), put(b"b", b"3"), delete(b"x")]);
    assert_eq!(scan(store, b"", b"", 9), [(b"b".to_vec(), b"3".to_vec())], "the last step for a key wins");
}

fn keys_and_values_are_any_bytes(store: &mut dyn Store) {
    let every_byte: Vec<u8> = (0..=255).collect();
    write(store, vec![put(&every_byte, &every_byte), put(b"empty", b"")]);
    assert_eq!(get(store, &[&every_byte]), [Some(every_byte.clone())], "keys and values may hold any byte");
    assert_eq!(get(store, &[b"empty"]), [Some(vec![])], "an empty value is a value");
}

fn scans_keep_to_prefix_start_and_limit(store: &mut dyn Store) {
    let keys: [&[u8]; 8] = [b"a", b"b", b"b\0", b"b\x7f", b"b\x80", b"b\xff\xff", b"c", b"\xff\xff"];
    write(store, keys.iter().rev().map(|key| put(key, b"")).collect());
    let mut found = |prefix: &[u8], start: &[u8], limit| -> Vec<Vec<u8>> {
        scan(store, prefix, start, limit).into_iter().map(|(key, _)| key).collect()
    };
    assert_eq!(found(b"", b"", u32::MAX), keys, "keys sort as unsigned bytes");
    assert_eq!(found(b"b", b"", 9), keys[1..6], "a scan keeps to its prefix");
    assert_eq!(found(b"b", b"b\x7f", 9), keys[3..6], "a scan includes its start");
    assert_eq!(found(b"b", b"b", 2), keys[1..3], "a scan stops at its limit");
    assert_eq!(found(b"b\xff", b"", 9), keys[5..6], "a prefix may end in the highest byte");
    assert_eq!(found(b"\xff", b"", 9), keys[7..], "a prefix may be the highest byte");
    assert!(found(b"b", b"c", 9).is_empty(), "a start beyond the prefix finds nothing");
    assert!(found(b"b", b"", 0).is_empty(), "a limit of zero finds nothing");
}

fn large_values_and_batches_fit(store: &mut dyn Store) {
    let large: Vec<u8> = (0..2 << 20).map(|index| (index % 251) as u8).collect();
    write(store, vec![put(b"large", &large)]);
    assert!(get(store, &[b"large"]) == [Some(large)], "a value of 2 MiB reads back");

    let keys: Vec<Vec<u8>> = (0..20_000u32).map(|number| number.to_be_bytes().to_vec()).collect();
    write(store, keys.iter().map(|key| put(key, key)).collect());
    let values = store.get(&keys).expect("a read succeeds");
    assert!(values.into_iter().eq(keys.iter().cloned().map(Some)), "20,000 keys go into one write and one read");
    assert_eq!(scan(store, b"\0", b"", u32::MAX).len(), keys.len(), "a scan is short only if there is no more");
}

fn mixed_calls_agree_with_a_plain_map(store: &mut dyn Store) {
    // Multiplying by the golden ratio scatters a counter over short keys that often collide.
    let key = |counter: u32| -> Vec<u8> {
        let [length, bytes @ ..] = counter.wrapping_mul(0x9e37_79b9).to_be_bytes();
        bytes[..=usize::from(length % 3)].iter().map(|byte| [0, 1, 0x80, 0xff][usize::from(byte >> 6)]).collect()
    };
    let mut model = MemoryStore::default();
    for round in 0..60 {
        let batch: Vec<Write> =
            (round * 8..round * 8 + 8).map(|step| (key(step), (step % 3 > 0).then(|| key(!step)))).collect();
        write(&mut model, batch.clone());
        write(store, batch);
        let (probe, start, limit) = (key(round + 1000), key(round + 2000), round % 12);
        assert_eq!(get(store, &[&probe]), get(&mut model, &[&probe]), "a read sees every earlier write");
        let prefix = &probe[..probe.len() - 1];
        let expected = scan(&mut model, prefix, &start, limit);
        assert_eq!(scan(store, prefix, &start, limit), expected, "a scan sees every earlier write");
    }
}

fn clear(store: &mut dyn Store) {
    let deletes = scan(store, b"", b"", u32::MAX).into_iter().map(|(key, _)| (key, None)).collect();
    write(store, deletes);
    assert_eq!(scan(store, b"", b"", 1), [], "a deleted key is gone");
}

fn put(key: &[u8], value: &[u8]) -> Write {
    (key.to_vec(), Some(value.to_vec()))
}

fn delete(key: &[u8]) -> Write {
    (key.to_vec(), None)
}

fn get(store: &mut dyn Store, keys: &[&[u8]]) -> Vec<Option<Vec<u8>>> {
    store.get(&keys.iter().map(|key| key.to_vec()).collect::<Vec<_>>()).expect("a read succeeds")
}

fn scan(store: &mut dyn Store, prefix: &[u8], start: &[u8], limit: u32) -> Vec<Pair> {
    store.scan(prefix, start, limit).expect("a scan succeeds")
}

fn write(store: &mut dyn Store, batch: Vec<Write>) {
    store.write(batch).expect("a write succeeds");
}
