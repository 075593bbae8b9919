//! Vitess. `vgtid` lists every shard, and only the row's own entry is the same in a copy.

use serde::Deserialize;

use super::{Connector, OldRows, USUAL};
use crate::read::envelope::Envelope;
use crate::read::field::fields;
use crate::read::json;
use crate::read::position::Position;

fields! {
    VGTID = 41, Source("vgtid");
    KEYSPACE = 42, Source("keyspace");
    SHARD = 43, Source("shard");
}

pub const CONNECTOR: Connector = Connector {
    name: "vitess",
    fields: FIELDS,
    telltale: Some(VGTID),
    scope: &[KEYSPACE, SHARD],
    position,
    reads: &[VGTID],
    leaves_out_of_transaction: &["transaction_epoch", "transaction_rank"],
    old_rows: OldRows::Whole,
    ..USUAL
};

#[derive(Deserialize)]
struct ShardPosition<'a> {
    keyspace: &'a str,
    shard: &'a str,
    gtid: &'a str,
}

fn position(envelope: &Envelope<'_>) -> Option<Position> {
    let mut unescaped = Vec::new();
    let vgtid = match envelope.raw(VGTID) {
        in_header @ [b'[', ..] => in_header,
        in_value => json::unescape(in_value, 0, &mut unescaped).map(|_| &unescaped[..])?,
    };
    let shards: Vec<ShardPosition<'_>> = serde_json::from_slice(vgtid).ok()?;
    let may_be = |field, name: &str| envelope.text(field).is_none_or(|own| own == name.as_bytes());
    let mut own = shards.iter().filter(|it| may_be(KEYSPACE, it.keyspace) && may_be(SHARD, it.shard));
    // Early versions do not name the shard, which leaves a position only where there is one shard.
    let (Some(own), None) = (own.next(), own.next()) else { return None };
    Some(Position::in_commit_order(transactions(own.gtid)?, xxhash_rust::xxh3::xxh3_64(own.gtid.as_bytes())))
}

/// Counts the transactions in a set such as `MySQL56/uuid:1-68:70,uuid:1-5`. A superset has more.
fn transactions(gtid_set: &str) -> Option<u64> {
    let mut intervals = gtid_set.split(',').flat_map(|server| server.split(':').skip(1));
    let count = intervals.try_fold(0u64, |count, interval| {
        let (first, last) = interval.split_once('-').unwrap_or((interval, interval));
        count.checked_add(last.parse::<u64>().ok()?.checked_sub(first.parse().ok()?)?)?.checked_add(1)
    });
    count.filter(|&count| count > 0)
}
