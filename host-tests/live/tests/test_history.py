"""The history behind the window, which lies in a topic of its own, and the proof by run ids."""

import json
from dataclasses import replace

from live.changes import insert, inserts
from live.stack.kafka import Kafka, by_partition
from live.stack.relay import Group

SMALL_WINDOW = ("--window", 100)


def test_a_replay_of_many_windows_is_dropped_before_and_after_a_takeover(group: Group) -> None:
    group.write(inserts(range(6_000)))
    relay = group.start(*SMALL_WINDOW)
    group.catch_up(relay)
    group.write(inserts(range(9_000)))
    group.catch_up(relay)
    relay.kill()
    group.write(inserts(range(10_000)))
    group.relay_all(*SMALL_WINDOW)
    assert group.read() == by_partition(inserts(range(10_000)))
    status = json.loads(group.command("status", "--json").stdout)["partitions"]
    assert sum(it["reach"]["changes"] for it in status) == 10_000


def test_chunks_past_the_bound_are_deleted_and_reset_deletes_the_rest(group: Group, kafka: Kafka) -> None:
    def chunks() -> int:
        return sum(value is not None for value in {it.key: it.value for it in kafka.read(group.history)}.values())

    for start in (0, 3_000):
        group.write(inserts(range(start, start + 3_000)))
        group.relay_all(*SMALL_WINDOW, "--history", 500)
        assert 5 <= chunks() <= 9
    assert group.command("reset", "--topic", group.source).returncode == 0
    assert chunks() == 0


def test_a_lost_history_stops_the_relay_and_names_the_chunk(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(3_000)))
    group.relay_all(*SMALL_WINDOW)
    kafka.delete(group.history)
    group.write(inserts(range(3_000)))
    group.start(*SMALL_WINDOW).fails("this chunk of the history is missing", group.source)
    assert group.read() == by_partition(inserts(range(3_000)))


def test_without_a_history_there_is_no_topic_for_it(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(3_000)))
    group.relay_all(*SMALL_WINDOW, "--history", 0)
    assert not kafka.partitions(group.history)


def test_a_run_that_another_partition_has_seen_below_a_position_sends_no_twin_there(group: Group) -> None:
    def sent(number: int, run: bytes):
        record = insert(number)
        value = record.value.replace(b"[null,", b'[\\"%d\\",' % (900 + number))
        return replace(record, value=value, headers=(("__debezium.context.runId", run),))

    changes = [sent(1, b"first-run"), sent(4, b"first-run"), sent(3, b"second-run")]
    group.write(changes)
    relay = group.start()
    group.catch_up(relay)
    group.write([sent(4, b"second-run")])
    group.catch_up(relay)
    assert group.read() == by_partition(changes)
