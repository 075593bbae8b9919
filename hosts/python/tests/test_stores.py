"""The stores of the package. `make test-engines` also runs these on PostgreSQL."""

import os
import random
import sqlite3
import subprocess
import sys

import pytest
from support import changes, reasons

import floodmark
from floodmark import FileStore, Filter, MemoryStore, SqlStore, View


def check_against_a_dictionary(store):
    model, draw = {}, random.Random(1)

    def key():
        return bytes(draw.choices(b"\0aA \xff", k=draw.randrange(4)))

    for _ in range(200):
        batch = [(key(), draw.choice([None, b"", draw.randbytes(3)])) for _ in range(draw.randrange(8))]
        store.write(batch)
        model = {name: value for name, value in (model | dict(batch)).items() if value is not None}
        keys, prefix, start, limit = [key() for _ in range(draw.choice([0, 3, 600]))], key(), key(), draw.randrange(5)
        assert store.get(keys) == [model.get(it) for it in keys]
        found = sorted(pair for pair in model.items() if pair[0].startswith(prefix) and pair[0] >= start)
        assert store.scan(prefix, start, limit) == found[:limit]


def test_memory_is_an_ordered_map():
    check_against_a_dictionary(MemoryStore())


def test_a_connection_is_an_ordered_map(connect):
    check_against_a_dictionary(SqlStore(connect()))


def rows(connection):
    cursor = connection.cursor()
    cursor.execute("SELECT count(*) FROM output")
    count = cursor.fetchone()[0]
    connection.rollback()
    return count


def append(dedup, connection, *lsns):
    for _ in dedup.passing(changes(*lsns)):
        connection.cursor().execute("INSERT INTO output VALUES (1)")


def test_state_and_output_commit_together_or_not_at_all(connect):
    connection = connect()
    connection.cursor().execute("CREATE TABLE output (one int)")
    with Filter(connection) as dedup:
        with dedup.transaction():
            append(dedup, connection, 1, 2)
        with pytest.raises(OSError), dedup.transaction():
            append(dedup, connection, 3, 4)
            raise OSError
        append(dedup, connection, 3, 4)
    connection.close()
    assert (rows(connect()), reasons(Filter(connect()), 1, 2, 3)) == (2, "repeat repeat new")


def test_a_writer_that_has_been_replaced_commits_neither_state_nor_output(connect):
    first, second = connect(), connect()
    first.cursor().execute("CREATE TABLE output (one int)")
    with Filter(first) as old, Filter(second) as new, Filter(first, stream="'; --%s") as other:
        with pytest.raises(floodmark.ReplacedError, match="stream default"), old.transaction():
            append(old, first, 1, 2)
        other.commit()
        with new.transaction():
            append(new, second, 1, 2)
    assert rows(first) == 2


def test_a_commit_that_the_database_refuses_rolls_the_filter_back(tmp_path):
    connection = sqlite3.connect(tmp_path / "shop.db")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute(
        "CREATE TABLE output (id int UNIQUE, parent REFERENCES output (id) DEFERRABLE INITIALLY DEFERRED)"
    )
    with Filter(connection) as dedup:
        with pytest.raises(sqlite3.IntegrityError), dedup.transaction():
            dedup.judge(changes(1, 2))
            connection.execute("INSERT INTO output VALUES (1, 7)")
        assert reasons(dedup, 1, 2) == "new new"


@pytest.mark.parametrize(
    ("state", "cause"), [(sqlite3.connect(":memory:", isolation_level=None), "autocommit"), (None, "is no path")]
)
def test_what_cannot_hold_a_transaction_is_refused(state, cause):
    with pytest.raises(floodmark.InvalidError, match=cause):
        Filter(state)


def test_a_file_is_its_owners_and_has_one_writer(tmp_path):
    path = tmp_path / "state"
    path.touch(0o644)
    with Filter(path) as dedup:
        with pytest.raises(floodmark.StoreError, match="state': it is in use"):
            Filter(path)
        other = subprocess.run(
            [sys.executable, "-c", f"import floodmark; floodmark.Filter({str(path)!r})"], capture_output=True
        )
        assert b"it is in use" in other.stderr
        dedup.judge(changes(1, 2))
        dedup.commit()
        assert {os.stat(it).st_mode & 0o777 for it in tmp_path.iterdir()} == {0o600}
    assert reasons(Filter(path), 1) == "repeat"


def test_a_file_that_is_no_state_is_refused_and_left_as_it_is(tmp_path):
    sqlite3.connect(tmp_path / "shop.db").execute("CREATE TABLE orders (id int)")
    (tmp_path / "dump").write_text("{}\n" * 99)
    for path, cause in (tmp_path / "shop.db", "another program's"), (tmp_path / "dump", "not a database"):
        before = path.read_bytes(), path.stat().st_mode
        with pytest.raises(floodmark.StoreError, match=f"{path.name}.*{cause}"):
            Filter(path)
        assert (path.read_bytes(), path.stat().st_mode) == before
    with pytest.raises(floodmark.StoreError, match="No such file"):
        Filter(tmp_path / "missing/state")


def test_a_filter_and_a_view_share_a_file(tmp_path):
    file = FileStore(tmp_path / "state")
    with Filter(file) as dedup, View(file, "totals") as view, dedup.transaction():
        dedup.judge(changes(1, 2))
        view.suppress(5, [["eu"]])
    file.close()
    assert floodmark.views(tmp_path / "state") == [("totals", 1, (5, ("eu",)))]
    assert reasons(Filter(tmp_path / "state"), 1) == "repeat"
