"""Keeps totals by region fresh in SQLite, and skips the recomputes that are stale: python totals.py < DUMP

DUMP is `kcat -J` output for one table with the columns id, region and amount. Its partitions may come in any order.
"""

import json
import sqlite3
import sys
from collections import deque
from typing import Any

from floodmark import Floodmark, record

VIEW = "totals"
TOTALS = "SELECT region, sum(amount) FROM orders GROUP BY region"


class Source:
    """Stands in for the live database, which has always committed at least what its stream has shown."""

    def __init__(self, database: sqlite3.Connection, changes: list[dict[str, Any]]) -> None:
        database.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, region TEXT, amount INTEGER)")
        self.run, self.now_ms = database.execute, 0
        self.log = deque(sorted(changes, key=lambda change: [change["source"][it] for it in ("file", "pos", "row")]))

    def reach(self, time_ms: int) -> None:
        self.now_ms = max(self.now_ms, time_ms)
        while self.log and self.log[0]["source"]["ts_ms"] <= self.now_ms:
            change = self.log.popleft()
            if change["after"]:
                self.run("REPLACE INTO orders VALUES (:id, :region, :amount)", change["after"])
            else:
                self.run("DELETE FROM orders WHERE id = :id", change["before"])


def recompute(database: sqlite3.Connection, partitions: list[list[Any]] | None) -> None:
    """Recomputes some partitions or, without any, the whole view."""
    if partitions is None:
        database.execute("DELETE FROM totals")
        database.execute(f"INSERT INTO totals {TOTALS}")
    for (region,) in partitions or []:
        database.execute("DELETE FROM totals WHERE region IS ?", [region.payload])
        database.execute(f"INSERT INTO totals {TOTALS} HAVING region IS ?", [region.payload])


def main() -> None:
    # A tombstone adds nothing to the delete before it.
    values = [value for line in sys.stdin.buffer if line.strip() and (value := json.loads(line)["payload"])]
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE totals (region TEXT, total INTEGER)")
    source, floodmark = Source(database, [json.loads(value) for value in values]), Floodmark(database)
    skipped = 0
    for number, value in enumerate(values, 1):
        source.reach(json.loads(value)["source"]["ts_ms"])
        unknown = dict.fromkeys(["partition", "offset", "timestamp_ms", "key"])
        delivered = record(topic="", value=value.encode(), headers=[], **unknown)
        [reading] = floodmark.call("watermarks", "read", ["region"], [delivered])
        # The totals and the watermarks change in one transaction.
        with database:
            if (source_ts := getattr(reading, "source-ts")) is None:
                recompute(database, reading.delta)
            elif survivors := floodmark.call("watermarks", "suppress", VIEW, source_ts, reading.delta).payload:
                recompute(database, survivors)
            elif reading.delta is None:
                recompute(database, None)
            else:
                skipped += 1
        if number % 500 == 0 and (oldest := floodmark.call("watermarks", "oldest", VIEW)):
            lag_ms = source.now_ms - getattr(oldest, "source-ts")
            print(f"after {number} changes, {oldest.partition[0].payload} lags most: by {lag_ms} ms")

    totals = dict(database.execute("SELECT * FROM totals"))
    print(f"skipped {skipped} of {len(values)} recomputes; totals: {totals}")
    if source.log or totals != dict(database.execute(TOTALS)):
        sys.exit("the totals differ from a full recompute")
    print("the totals equal a full recompute")


if __name__ == "__main__":
    main()
