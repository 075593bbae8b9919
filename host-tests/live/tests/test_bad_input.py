"""Each fault gives its cause and its cure, and costs no change."""

import socket

import pytest
from confluent_kafka import TopicPartition

from live.changes import insert, inserts
from live.stack.broker import PASSWORD, USER, Cluster
from live.stack.kafka import Kafka, by_partition, note_of
from live.stack.process import HOST
from live.stack.relay import Group


def test_a_missing_or_narrow_topic_is_named(group: Group, kafka: Kafka) -> None:
    group.start(source="absent").fails("the input topic absent does not exist", "--from")
    group.start(to="absent").fails("the output topic absent does not exist", "--create-topics")
    kafka.create("narrow", 2)
    group.start(to="narrow").fails("narrow has too few partitions", "--partitions 3")
    assert "there is no state topic" in group.command("status").stderr


def test_a_state_topic_that_is_not_fit_is_refused(group: Group, kafka: Kafka) -> None:
    kafka.create("expiring", 1, {"cleanup.policy": "compact,delete"})
    group.start("--state-topic", "expiring").fails("cleanup.policy=compact,delete", "set cleanup.policy=compact")
    kafka.create("tight", 1, {"cleanup.policy": "compact", "max.message.bytes": "50000"})
    group.start("--state-topic", "tight").fails("max.message.bytes=50000", "100000 or more")
    kafka.create("foreign", 1, {"cleanup.policy": "compact"})
    kafka.write("foreign", [insert(0)])
    group.start("--state-topic", "foreign").fails("no relay's state", "--state-topic")


def test_a_state_that_does_not_fit_the_relay_is_refused(group: Group, kafka: Kafka) -> None:
    kafka.create(group.state, 1, {"cleanup.policy": "compact"})
    group.write(inserts(range(30)))
    group.relay_all()
    group.start("--strategy", "ordered").fails(group.state, "written under the strategy window")
    kafka.grow(group.state, 2)
    group.start().fails("has gained partitions", "delete it")


def test_an_unreachable_broker_is_named(group: Group) -> None:
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        address = f"{HOST}:{closed.getsockname()[1]}"
        group.start(brokers=address).fails(f"no broker answers at {address}", "--brokers")


def test_tls_and_a_login_work_or_say_why_not_without_the_password(group: Group, cluster: Cluster) -> None:
    login = {"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.username": USER}
    trusting = {**login, "ssl.ca.location": cluster.certificate}
    address = cluster.secure_address
    group.start(settings={**login, "sasl.password": PASSWORD}, brokers=address).fails("TLS failed", "ssl.ca.location")
    wrong = group.start(settings={**trusting, "sasl.password": f"{PASSWORD}!"}, brokers=address)
    wrong.fails("refused the login", "sasl.password")

    group.write(inserts(range(30), range(20, 30)))
    group.catch_up(group.start(settings={**trusting, "sasl.password": PASSWORD, "debug": "all"}, brokers=address))
    assert group.read() == by_partition(inserts(range(30)))
    assert not any(PASSWORD in relay.log for relay in group.relays)


def test_a_certificate_that_the_environment_names_is_trusted(
    group: Group, cluster: Cluster, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("SSL_CERT_FILE", str(cluster.certificate))
    login = {"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN", "sasl.username": USER}
    group.write(inserts(range(3)))
    group.catch_up(group.start(settings={**login, "sasl.password": PASSWORD}, brokers=cluster.secure_address))
    assert group.read() == by_partition(inserts(range(3)))


def test_an_input_recreated_under_a_running_relay_is_read_from_its_start(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(30)))
    relay = group.start()
    group.catch_up(relay)
    kafka.delete(group.source)
    kafka.create(group.source, 3)
    group.write(inserts(range(100, 190)))
    group.catch_up(relay.says("recreated"))
    assert set(group.read()) == set(inserts(range(30), range(100, 190)))


def test_a_log_that_has_another_record_at_the_offset_is_read_from_its_start(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(30)))
    group.relay_all()
    old_id, offsets = kafka.topic_id(group.source), kafka.offsets(group.name, group.source)

    # One broker cannot lose the end of a log and grow another. This makes a new topic look like that.
    kafka.delete(group.source)
    kafka.create(group.source, 3)
    group.write(inserts(range(100, 190)))
    notes = {it: note_of(offsets[it]).replace(old_id, kafka.topic_id(group.source)) for it in offsets}
    kafka.move_offsets(group.name, [TopicPartition(group.source, it, 10, note) for it, note in notes.items()])

    assert "the log was truncated below offset 10" in group.relay_all().log
    assert group.read() == by_partition(inserts(range(30), range(100, 190)))


def test_records_deleted_before_they_were_read_are_reported(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(10), partitions=1))
    group.relay_all()
    group.write(inserts(range(10, 30), partitions=1))
    for deletion in kafka.admin.delete_records([TopicPartition(group.source, 0, 20)]).values():
        deletion.result()
    assert "offsets 10 to 19 were deleted before they were read" in group.relay_all().log
    assert group.read() == inserts(range(10), range(20, 30), partitions=1)


def test_offsets_moved_back_relay_those_changes_again(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(10), partitions=1))
    group.relay_all()
    kafka.move_offsets(group.name, [TopicPartition(group.source, 0, 4)])
    assert "going on at offset 4 without its state" in group.relay_all().log
    assert group.read() == inserts(range(10), range(4, 10), partitions=1)


def test_offsets_moved_ahead_skip_nothing_until_a_reset(group: Group, kafka: Kafka) -> None:
    group.write(inserts(range(10), partitions=1))
    group.relay_all()
    group.write(inserts(range(10, 30), partitions=1))
    kafka.move_offsets(group.name, [TopicPartition(group.source, 0, 20)])
    group.start().fails("moved from 10 to 20", "floodmark reset")
    assert group.command("reset", "--topic", group.source).returncode == 0
    group.relay_all()
    assert group.read() == inserts(range(10), range(20, 30), partitions=1)
