"""Small records, and a store that misbehaves when it is told to."""

import json
from pathlib import Path

from floodmark import MemoryStore, Record

DATA = Path(__file__).parents[3] / "tests/data"


def change(lsn, offset=None, region="eu", time_ms=None):
    source = {"connector": "postgresql", "lsn": lsn, "ts_ms": time_ms or lsn}
    value = json.dumps({"after": {"id": lsn, "region": region}, "source": source, "op": "c"}).encode()
    return Record(value, b'{"id":%d}' % lsn, "orders", 0, offset)


def changes(*lsns):
    return [change(lsn) for lsn in lsns]


def reasons(dedup, *lsns):
    return " ".join(verdict.reason for verdict in dedup.judge(changes(*lsns)))


def lines_of(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


class Meddled(MemoryStore):
    def once(self, name, instead):
        """The next call of that function goes to `instead`."""

        def call(*arguments):
            delattr(self, name)
            return instead(*arguments)

        setattr(self, name, call)

    def fail_once(self, name, failure):
        def fail(*_):
            raise failure

        self.once(name, fail)
