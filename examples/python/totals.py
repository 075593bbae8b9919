"""Keeps totals by region fresh in SQLite, and skips the recomputes that are stale: python totals.py < DUMP

DUMP is `kcat -J` output for one table of PostgreSQL, MySQL or MariaDB, with the columns id, region and amount.
Its partitions may come in any order.
"""

import json
import sqlite3
import sys
from collections import deque
from typing import Any

import floodmark

TOTALS = "SELECT region, sum(amount) FROM orders GROUP BY region"


class Source:
    """Stands in for the live database, which has always committed at least what its stream has shown."""

    def __init__(self, database: sqlite3.Connection, changes: list[dict[str, Any]]) -> None:
        database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, amount INTEGER)")
        self.run, self.now_ms = database.execute, 0
        self.log = deque(sorted(changes, key=order_of_commits))

    def reach(self, time_ms: int) -> None:
        self.now_ms = max(self.now_ms, time_ms)
        while self.log and self.log[0]["source"]["ts_ms"] <= self.now_ms:
            change = self.log.popleft()
            if change["after"]:
                self.run("REPLACE INTO orders VALUES (:id, :region, :amount)", change["after"])
            elif change["before"]:
                self.run("DELETE FROM orders WHERE id = :id", change["before"])
            else:
                self.run("DELETE FROM orders")


def order_of_commits(change: dict[str, Any]) -> list[Any]:
    source = change["source"]
    return [source[it] for it in (("ts_ms", "lsn") if "lsn" in source else ("file", "pos", "row"))]


def envelope(value: bytes) -> Any:
    change = json.loads(value)
    return change.get("payload", change)


def recompute(database: sqlite3.Connection, delta: floodmark.Delta) -> None:
    if delta is floodmark.WHOLE_VIEW:
        database.execute("DELETE FROM totals")
        database.execute(f"INSERT INTO totals {TOTALS}")
        return
    for partition in delta:
        database.execute("DELETE FROM totals WHERE region IS ?", partition)
        database.execute(f"INSERT INTO totals {TOTALS} HAVING region IS ?", partition)


def main() -> None:
    lines = [json.loads(line) for line in sys.stdin.buffer if line.strip()]
    # A tombstone adds nothing to the delete before it.
    records = [floodmark.Record(it["payload"].encode(), (it["key"] or "").encode()) for it in lines if it["payload"]]
    changes = [envelope(record.value or b"") for record in records]
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE totals (region TEXT, total INTEGER)")
    source, tracker, skipped = Source(database, changes), floodmark.Tracker(database, "totals", ["region"]), 0
    for number, (record, change) in enumerate(zip(records, changes, strict=True), 1):
        source.reach(change["source"]["ts_ms"])
        # The totals and the watermarks change in one transaction.
        with tracker.transaction():
            [reading] = tracker.judge([record])
            recompute(database, reading.delta)
        skipped += not reading.delta
        if number % 500 == 0 and (oldest := tracker.oldest()):
            print(f"after {number} changes, {oldest.partition[0]} lags most: by {source.now_ms - oldest.source_ts} ms")

    totals = dict(database.execute("SELECT * FROM totals"))
    print(f"skipped {skipped} of {len(records)} recomputes; totals: {totals}")
    if source.log or totals != dict(database.execute(TOTALS)):
        sys.exit("the totals differ from a full recompute")
    print("the totals equal a full recompute")


if __name__ == "__main__":
    main()
