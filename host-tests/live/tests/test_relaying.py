"""What the relay does when nothing goes wrong."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from live import fixture
from live.changes import insert, inserts
from live.stack.kafka import Kafka, Record, by_partition
from live.stack.process import wait_for
from live.stack.relay import Group


def test_a_record_keeps_its_key_value_headers_timestamp_and_partition(group: Group) -> None:
    headers = (("twice", b"1"), ("twice", b"\xff"), ("null", None), ("empty", b""), ("é", b"x"))
    records = [
        replace(insert(2), headers=headers),
        Record(0, None, b"\x00\xff no JSON", 5),
        Record(1, b"", b""),
        Record(1, b"tombstone", None),
    ]
    group.write(records)
    group.relay_all()
    assert group.read() == by_partition(records)


def test_records_of_an_aborted_transaction_are_not_read(group: Group, kafka: Kafka) -> None:
    producer = kafka.producer({"transactional.id": group.name})
    producer.init_transactions()
    producer.begin_transaction()
    kafka.write(group.source, inserts(range(30)), producer)
    producer.abort_transaction()
    group.write(inserts(range(15, 45)))
    group.relay_all()
    assert group.read() == by_partition(inserts(range(15, 45)))


def test_drops_show_in_their_topic_in_the_metrics_and_at_sigterm(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(30), range(24, 33)))
    relay = group.start("--dropped", "{topic}.dropped", "--create-topics", "--window", 100)
    group.catch_up(relay)
    wanted = {
        f'records_total{{topic="{group.source}",verdict="pass",reason="new"}}': 33,
        f'records_total{{topic="{group.source}",verdict="drop",reason="repeat"}}': 6,
        f'lag_offsets{{topic="{group.source}",partition="2"}}': 0,
        f'replays_total{{topic="{group.source}"}}': 3,
        "rewinds_total": 0,
        "window_changes": 33,
        "window_capacity_changes": 100,
    }
    wait_for(f"the metrics {wanted}", lambda: wanted.items() <= relay.metrics().items())
    wait_for("good health", lambda: relay.get("/health") == (200, "ok\n"))
    assert relay.stop() == 0
    assert "39 records in, 33 passed, 6 dropped" in relay.log

    dropped = {record.value: dict(record.headers) for record in kafka.read(f"{group.source}.dropped")}
    assert dropped.keys() == {record.value for record in inserts(range(24, 30))}
    notes = [dropped[insert(28).value][f"floodmark.{it}"] for it in ("reason", "partition", "offset", "repeats")]
    assert notes == [b"repeat", b"1", b"11", b"9"]


def test_a_pattern_takes_new_topics_and_never_the_output(group: Group, kafka: Kafka) -> None:
    first, second = f"{group.name}-a", f"{group.name}-b"
    kafka.create(first, 1)
    relay = group.start("--create-topics", source=f"^{group.name}-", to="{topic}.clean").says("relaying")
    kafka.create(second, 2)
    for topic, partitions in [(first, 1), (second, 2)]:
        kafka.write(topic, inserts(range(20), range(10, 30), partitions=partitions))
        group.catch_up(relay, topic)
        assert kafka.read(f"{topic}.clean") == by_partition(inserts(range(30), partitions=partitions))
    assert not kafka.partitions(f"{first}.clean.clean")


def test_state_follows_its_partition_through_a_rebalance(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(300)))
    first = group.start()
    group.catch_up(first)
    second = group.start().says("relaying")
    group.write(inserts(range(100, 600)))
    group.catch_up(second)
    assert first.stop() == 0
    group.write(inserts(range(200, 900)))
    group.catch_up(second)
    assert group.read() == by_partition(inserts(range(900)))


def test_status_shows_the_state_and_reset_forgets_it(group: Group) -> None:
    group.write(inserts(range(30), range(24, 30)))
    relay = group.start()
    group.catch_up(relay)
    status = json.loads(group.command("status", "--json").stdout)["partitions"]
    assert [(it["partition"], it["offset"], it["dropped"]) for it in status] == [(0, 11, 2), (1, 11, 2), (2, 11, 2)]
    assert "stop its relays first" in group.command("reset", "--topic", group.source).stderr

    assert relay.stop() == 0
    assert group.command("reset", "--topic", "other").returncode == 1
    assert group.command("reset", "--topic", group.source).returncode == 0
    assert group.command("status").stdout.startswith("the state is empty\n")
    group.write(inserts(range(24, 30)))
    group.relay_all()
    assert group.read() == by_partition(inserts(range(30), range(24, 30)))


def test_a_state_that_no_one_record_could_hold_is_stored_and_restored(group: Group, kafka: Kafka) -> None:
    def change(shard: int, transaction: int, row: int) -> Record:
        vgtid = json.dumps([{"keyspace": "shop", "shard": str(shard), "gtid": f"MySQL56/a:1-{transaction}"}])
        source = {"connector": "vitess", "keyspace": "shop", "shard": str(shard), "vgtid": vgtid}
        return Record(0, b"%d-%d" % (shard, row), json.dumps({"source": source, "op": "c"}).encode())

    # Each shard's count of its last transaction lies in the partition's head.
    changes = [change(shard, *it) for shard in range(256) for it in [(1, 0), *((2, row) for row in range(250))]]
    group.write(changes)
    group.relay_all()
    sizes = {it.key: len(it.value or b"") for it in kafka.read(group.state) if it.key[:1] in b"p+"}
    assert sum(sizes.values()) > 1 << 20 and max(sizes.values()) < 100_000
    group.write(changes[:600])
    group.relay_all()
    assert group.read() == changes
    assert group.command("reset", "--topic", group.source).returncode == 0
    assert not any({it.key: it.value for it in kafka.read(group.state)}.values())


@pytest.mark.parametrize("version", fixture.VERSIONS)
def test_state_of_each_format_version_still_proves_repeats(kafka: Kafka, tmp_path: Path, version: int) -> None:
    with Group(kafka, tmp_path, f"fixture{version}", fixture.SOURCE) as group:
        group.callback(kafka.delete, fixture.SOURCE)
        fixture.load(group, version)
        group.write(inserts(range(3, 40)))
        assert "without its state" not in group.relay_all(*fixture.FLAGS).log
        assert group.read() == by_partition(inserts(range(30, 40)))
