"""The Python package's consumer on a real Kafka, with its output in a real PostgreSQL."""

import itertools
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psycopg
import pytest

import floodmark.kafka
from live.changes import inserts
from live.stack.debezium import postgres
from live.stack.process import HOST, ROOT, Process, wait_for

CONSUMER = Path(__file__).with_name("python_consumer.py")
CHANGES_PER_ROUND, PARTITIONS = 1_200, 3
_numbers = itertools.count()


@pytest.fixture(scope="module")
def port():
    with postgres() as port:
        with psycopg.connect(host=HOST, port=port, user="postgres") as database:
            database.execute("CREATE TABLE output (id serial, topic text, part int, place int)")
        yield port


class Copy(ExitStack):
    def __init__(self, kafka, port, home):
        super().__init__()
        self.kafka, self.port, self.home, self.topic = kafka, port, home, f"python{next(_numbers)}"
        self.database = self.enter_context(psycopg.connect(host=HOST, port=port, user="postgres", autocommit=True))
        self.changes, self.originals, self.consumers = 0, set(), []
        kafka.create(self.topic, PARTITIONS)

    def start(self, has_own_file):
        (home := self.home / str(len(self.consumers))).mkdir()
        command = [sys.executable, CONSUMER, self.kafka.address, self.topic, self.port, *["state"] * has_own_file]
        self.consumers.append(self.enter_context(Process(home, command, ready="started")))
        return self.consumers[-1]

    def write_new(self):
        starts, count = self.kafka.ends(self.topic), CHANGES_PER_ROUND // PARTITIONS
        self.originals |= {(part, start + it) for part, start in starts.items() for it in range(count)}
        self.kafka.write(self.topic, inserts(range(self.changes, self.changes + CHANGES_PER_ROUND)))
        self.changes += CHANGES_PER_ROUND

    def inside_a_replay(self, fault):
        """The replay's second half is written only once the fault has struck."""
        self.write_new()
        self.kafka.write(self.topic, inserts(range(self.changes - 900, self.changes - 450)))
        self.catch_up()
        fault()
        self.kafka.write(self.topic, inserts(range(self.changes - 450, self.changes)))

    def inside_new_changes(self, fault):
        self.catch_up()
        before = len(self.output())
        self.write_new()
        wait_for("some output", lambda: len(self.output()) > before, 0.01)
        fault()

    def catch_up(self):
        wait_for("the group to catch up", lambda: self.kafka.has_read(self.topic, self.topic))

    def output(self):
        return self.database.execute(
            "SELECT part, place FROM output WHERE topic = %s ORDER BY id", [self.topic]
        ).fetchall()

    def members(self):
        group = self.kafka.admin.describe_consumer_groups([self.topic])[self.topic].result()
        return sum(bool(it.assignment.topic_partitions) for it in group.members)

    def pause_outside_commit(self, consumer):
        """One that is paused inside its commit keeps the next owner waiting."""
        consumer.child.send_signal(signal.SIGSTOP)
        os.waitpid(consumer.child.pid, os.WUNTRACED)
        if not self.is_open("floodmark_writers"):
            return True
        consumer.child.send_signal(signal.SIGCONT)

    def is_open(self, table):
        """Says whether a transaction has written to the table."""
        locks = "SELECT FROM pg_locks WHERE relation = to_regclass(%s) AND mode = 'RowExclusiveLock'"
        return self.database.execute(locks, [table]).rowcount > 0


@pytest.fixture
def copy(kafka, port, tmp_path):
    with Copy(kafka, port, tmp_path) as copy:
        yield copy
    for log in sorted(tmp_path.glob("*/*.log")):
        print(f"{log}:\n{log.read_text()}")


def suffer(copy, has_own_files):
    first = copy.start(has_own_files)

    def restart():
        first.kill()
        first.start()

    def add_member():
        copy.start(has_own_files)
        wait_for("two members", lambda: copy.members() == 2)

    def pause_until_replaced():
        wait_for("a pause outside a commit", lambda: copy.pause_outside_commit(first))
        copy.catch_up()
        first.child.send_signal(signal.SIGCONT)
        wait_for("two members", lambda: copy.members() == 2)

    for fault in restart, add_member, pause_until_replaced, restart:
        copy.inside_a_replay(fault)
        copy.inside_new_changes(fault if fault is not add_member else restart)
    copy.inside_a_replay(copy.consumers[1].kill)
    copy.catch_up()
    first.check_is_running()
    return copy.output()


def test_with_its_state_beside_its_output_each_change_comes_once_and_in_order(copy):
    output = suffer(copy, has_own_files=False)
    assert sorted(output, key=lambda row: row[0]) == sorted(copy.originals)


def test_a_consumer_that_is_paused_with_output_in_hand_commits_none_of_it(copy):
    paused = copy.start(has_own_file=False)

    def is_caught():
        paused.child.send_signal(signal.SIGCONT)
        copy.inside_new_changes(lambda: None)
        return copy.pause_outside_commit(paused) and copy.is_open("output")

    wait_for("a pause with output in hand", is_caught)
    copy.start(has_own_file=False)
    copy.catch_up()
    paused.child.send_signal(signal.SIGCONT)
    paused.says("another writer has opened")
    copy.write_new()
    copy.catch_up()
    paused.check_is_running()
    assert sorted(copy.output()) == sorted(copy.originals)


def test_with_a_file_for_each_consumer_nothing_is_lost(copy):
    output = suffer(copy, has_own_files=True)
    assert copy.originals <= set(output)
    assert len(set(output)) < copy.kafka.size(copy.topic), "it dropped nothing"


def test_with_one_file_a_restart_inside_a_replay_repeats_nothing(copy):
    consumer = copy.start(has_own_file=True)
    copy.inside_a_replay(lambda: (consumer.kill(), consumer.start()))
    copy.catch_up()
    assert sorted(copy.output()) == sorted(copy.originals)


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_batch_that_fails_comes_again(copy, protocol):
    copy.write_new()
    settings = {"bootstrap.servers": copy.kafka.address, "group.id": copy.topic, "group.protocol": protocol}
    written, attempts = [], itertools.count()
    with floodmark.kafka.Consumer(settings, [copy.topic], floodmark.MemoryStore()) as consumer:

        def step():
            with suppress(BlockingIOError), consumer.batch(300, 0.2) as batch:
                if batch and next(attempts) % 2:
                    raise BlockingIOError
                written.extend((it.partition(), it.offset()) for it in batch)
            return copy.kafka.has_read(copy.topic, copy.topic)

        wait_for("all the batches", step)
    assert next(attempts) > 4
    assert sorted(written) == sorted(copy.originals)


def test_offsets_that_commit_by_themselves_are_refused():
    with pytest.raises(floodmark.InvalidError, match="enable.auto.commit"):
        floodmark.kafka.Consumer({"group.id": "g", "enable.auto.commit": "true"}, ["t"], floodmark.MemoryStore())


def test_the_example_appends_each_change_once(copy, tmp_path):
    copy.kafka.write(copy.topic, inserts(range(900), range(300, 1_200)))
    url = f"postgresql://postgres@{HOST}:{copy.port}"
    with Process(tmp_path, [sys.executable, ROOT / "examples/python/consume.py", copy.kafka.address, copy.topic, url]):
        wait_for("the example to catch up", lambda: copy.kafka.has_read("changes", copy.topic))
    assert copy.database.execute("SELECT count(*), count(DISTINCT key) FROM changes").fetchone() == (1_200, 1_200)


def test_the_stores_own_tests_pass_on_postgresql(port):
    tests = ROOT / "hosts/python/tests/test_stores.py"
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", tests, f"--postgresql={HOST}:{port}"]
    assert subprocess.run(command).returncode == 0
