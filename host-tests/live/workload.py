"""Changes rows in transactions that overlap, and keeps a ledger of what was committed."""

import json
import random
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import psycopg

from live.stack.kafka import Record
from live.stack.process import HOST

TOPIC = "shop.public.orders"
SESSIONS, ROWS_PER_SESSION, MOST_ROWS_PER_STATEMENT = 3, 1_000, 40

# An operation, and the version of the row that it wrote or deleted.
Change = tuple[str, int]
Ledger = dict[int, list[Change]]

STATEMENTS = {
    "c": "INSERT INTO orders SELECT unnest(%(ids)s::int[]), %(version)s",
    "u": "UPDATE orders SET version = %(version)s WHERE id = ANY(%(ids)s)",
    "d": "DELETE FROM orders WHERE id = ANY(%(ids)s)",
}


class Workload:
    """Each session has rows of its own, so none waits for another."""

    def __init__(self, port: int, seed: int = 1) -> None:
        self.sessions = [psycopg.connect(host=HOST, port=port, user="postgres") for _ in range(SESSIONS)]
        self.sessions[0].execute("CREATE TABLE orders (id int PRIMARY KEY, version int NOT NULL)")
        self.sessions[0].execute("ALTER TABLE orders REPLICA IDENTITY FULL")
        self.sessions[0].commit()
        self.random, self.changes = random.Random(seed), 0
        self.versions: dict[int, int] = {}
        self.ledger: Ledger = defaultdict(list)

    def run(self, changes: int) -> None:
        """Commits at least this many more."""
        goal = self.changes + changes
        while self.changes < goal:
            session = self.random.randrange(SESSIONS)
            self.change_rows(session)
            if self.random.random() < 0.2:
                self.sessions[session].commit()
        for connection in self.sessions:
            connection.commit()

    def change_rows(self, session: int) -> None:
        operation, version = self.random.choice("ccuuud"), self.changes
        rows = range(session * ROWS_PER_SESSION, (session + 1) * ROWS_PER_SESSION)
        drawn = self.random.sample(rows, MOST_ROWS_PER_STATEMENT)
        ids = [row for row in drawn if (row in self.versions) != (operation == "c")]
        self.sessions[session].execute(STATEMENTS[operation], {"ids": ids, "version": version})
        for row in ids:
            self.ledger[row].append((operation, self.versions.pop(row) if operation == "d" else version))
            if operation != "d":
                self.versions[row] = version
        self.changes += len(ids)

    def close(self) -> None:
        for connection in self.sessions:
            connection.close()


def ledger_of(records: list[Record]) -> Ledger:
    """Returns each row's changes as a topic tells them. A tombstone counts only if it follows no delete."""
    ledger: Ledger = defaultdict(list)
    just_deleted = set()
    for record in records:
        row = json.loads(record.key or b"")["id"]
        if record.value:
            value = json.loads(record.value)
            ledger[row].append((value["op"], (value["after"] or value["before"])["version"]))
        elif row not in just_deleted:
            ledger[row].append(("stray tombstone", 0))
        just_deleted.discard(row)
        if record.value and ledger[row][-1][0] == "d":
            just_deleted.add(row)
    return ledger


@dataclass
class Audit:
    lost: int = 0
    repeated: int = 0
    rows_out_of_order: int = 0


def rows_without_proof(source: list[Record]) -> set[int]:
    """Returns the rows at which a replay begins that looks like real changes, as "Repeats pass" in the manual has it.

    The replay's first record is then a tombstone without its delete, or its partition's last change once more. A
    producer that is not idempotent, as Connect's is by default, causes either when it sends a batch again.
    """
    rows = set()
    last_changes: dict[int, tuple[int, int]] = {}
    deleted_rows: dict[int, int] = {}
    for record in source:
        row, just_deleted = json.loads(record.key or b"")["id"], deleted_rows.pop(record.partition, None)
        if not record.value:
            rows |= {row} - {just_deleted}
            continue
        value = json.loads(record.value)
        change = (row, value["source"]["lsn"])
        if last_changes.get(record.partition) == change:
            rows.add(row)
        last_changes[record.partition] = change
        if value["op"] == "d":
            deleted_rows[record.partition] = row
    return rows


def version_left_by(changes: list[Change]) -> int | None:
    return changes[-1][1] if changes and changes[-1][0] in ("c", "u") else None


def audit(truth: Ledger, records: list[Record], without_proof: Collection[int] = ()) -> Audit:
    """A row `without_proof` may have repeats, but must lose nothing and end as it really does."""
    told, found = ledger_of(records), Audit()
    for row in truth.keys() | told.keys():
        wanted, given = truth.get(row, []), told.get(row, [])
        present = set(wanted) & set(given)
        found.lost += len(wanted) - len(present)
        if row in without_proof:
            found.rows_out_of_order += version_left_by(given) != version_left_by(wanted)
        else:
            found.repeated += len(given) - len(present)
            found.rows_out_of_order += given != [change for change in wanted if change in present]
    return found
