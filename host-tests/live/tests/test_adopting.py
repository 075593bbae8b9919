"""Starting in the middle, leaving a dry run, and kcat's habits."""

import subprocess

import pytest

from live.changes import insert, inserts
from live.stack.broker import LOGIN_MODULE, PASSWORD, USER, Cluster
from live.stack.kafka import Kafka, Record, by_partition
from live.stack.process import DEADLINE_SECONDS, write_properties
from live.stack.relay import Group


@pytest.mark.parametrize(
    ("place", "first"), [("end", 30), ("2023-11-14 22:13:20.021", 21), ("{0}:0:4, {0}:1:4, {0}:2:4", 12)]
)
def test_a_relay_learns_from_the_past_and_writes_from_the_given_place(group: Group, place: str, first: int) -> None:
    flags = ("--write-from", place.format(group.source), "-e")
    group.write(inserts(range(30)))
    assert group.start(*flags).exit_status() == 0
    group.write(inserts(range(3, 60)))
    again = group.start(*flags)
    assert again.exit_status() == 0 and "--write-from is ignored" in again.log
    assert group.read() == by_partition(inserts(range(first, 60)))


def test_a_place_that_does_not_exist_is_refused(group: Group) -> None:
    group.start("--write-from", f"{group.source}:3:0").fails("partition 3, which is no input")
    group.start("--write-from", f"{group.source}:0:1").fails("it ends at 0")


def test_a_dry_run_passes_everything_and_what_it_has_learnt_is_kept(group: Group) -> None:
    records = inserts(range(30), range(21, 30))
    group.write(records)
    assert "30 passed, 9 dropped" in group.relay_all("--dry-run").log
    group.write(inserts(range(60)))
    group.relay_all()
    assert group.read() == by_partition(records + inserts(range(30, 60)))


@pytest.mark.parametrize(("sink", "rest"), [("keyed", range(15, 60)), ("append", range(30, 60))])
def test_a_keyed_sink_gets_the_rest_of_a_replay_that_a_dry_run_began(group: Group, sink: str, rest: range) -> None:
    group.write(inserts(range(30), range(9, 15)))
    group.relay_all("--dry-run")
    group.write(inserts(range(15, 60), range(60)))
    group.relay_all("--sink", sink)
    assert group.read() == by_partition(inserts(range(30), range(9, 15), rest))


def test_annotate_adds_the_offset_and_the_reason_where_there_was_no_proof(group: Group) -> None:
    group.write([*inserts(range(2), range(3), partitions=1), Record(0, b"k", b"junk")])
    group.relay_all("--annotate")
    # The output's name has no {topic}, so it does not say which input a record is of.
    topic = ("floodmark.topic", group.source.encode())
    assert [it.headers for it in group.read()] == [
        *((*insert(0).headers, topic, ("floodmark.offset", offset)) for offset in (b"0", b"1", b"4")),
        (("floodmark.reason", b"unreadable"), topic, ("floodmark.offset", b"5")),
    ]


def test_kcats_flags_and_javas_login_work_and_exit_steps_over_markers(
    group: Group, kafka: Kafka, cluster: Cluster
) -> None:
    producer = kafka.producer({"transactional.id": group.name})
    producer.init_transactions()
    for span, end in [(range(30), producer.commit_transaction), (range(30, 60), producer.abort_transaction)]:
        producer.begin_transaction()
        kafka.write(group.source, inserts(span), producer)
        end()
    login = f'{LOGIN_MODULE.format("plain", "Plain")} username="{USER}" password="{PASSWORD}";'
    settings = {"bootstrap.servers": cluster.secure_address, "sasl.mechanism": "PLAIN", "sasl.jaas.config": login}
    config = write_properties(group.home / "java.properties", {**settings, "security.protocol": "PLAINTEXT"})
    client = ["-F", config, "-X", "security.protocol=SASL_SSL", "-X", f"ssl.ca.location={cluster.certificate}"]
    for command in ["relay", "-e", "--from", group.source, "--to", group.output], ["status"]:
        done = subprocess.run(
            [group.program, *command, *client, "--group", group.name], capture_output=True, timeout=DEADLINE_SECONDS
        )
        assert done.returncode == 0, done.stderr
    assert done.stdout.count(b"lag 0 offsets") == 3
    assert group.read() == by_partition(inserts(range(30)))
