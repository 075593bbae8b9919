"""Which topics a relay takes, and what it makes of their outputs."""

from pathlib import Path

import pytest

from live.changes import inserts
from live.stack.kafka import Kafka, by_partition
from live.stack.process import wait_for
from live.stack.relay import Group

HOUR_MS = 3_600_000


def static(name: str) -> dict[str, object]:
    """The session outlasts the test, so the group never forgets the member by itself."""
    return {"group.instance.id": name, "session.timeout.ms": 280_000}


@pytest.mark.parametrize("members", [1, 2])
def test_static_members_take_new_topics_and_partitions(group: Group, kafka: Kafka, members: int) -> None:
    first, second = f"{group.name}-a", f"{group.name}-b"
    kafka.create(first, 2)
    route = {"source": f"^{group.name}-", "to": "{topic}.clean"}
    relays = [
        group.start("--create-topics", settings=static(str(it)), **route).says("relaying") for it in range(members)
    ]

    kafka.create(second, 2)
    kafka.write(second, inserts(range(20), partitions=2))
    group.catch_up(relays[0], second)
    assert kafka.read(f"{second}.clean") == by_partition(inserts(range(20), partitions=2))

    kafka.grow(first, 3)
    kafka.write(first, inserts(range(30)))
    group.catch_up(relays[0], first)
    assert kafka.read(f"{first}.clean") == by_partition(inserts(range(30)))
    for relay in relays:
        relay.becomes_ready()


def test_a_static_member_that_starts_again_with_other_inputs_takes_those(group: Group, kafka: Kafka) -> None:
    other = f"{group.name}-other"
    kafka.create(other, 3)
    kafka.write(other, inserts(range(30)))
    group.start(settings=static("only")).says("relaying").kill()
    group.catch_up(group.start(settings=static("only"), source=other), other)
    assert group.read() == by_partition(inserts(range(30)))


def test_a_created_output_keeps_old_records_as_its_input_does(group: Group, kafka: Kafka) -> None:
    source, expiring = f"{group.name}-kept", f"{group.name}-expiring"
    kept = {"retention.ms": "-1", "cleanup.policy": "compact,delete", "max.message.bytes": "3000000"}
    kafka.create(source, 3, kept)
    kafka.write(source, inserts(range(30), range(24, 30)))
    relay = group.start("--create-topics", "--dropped", "{topic}.dropped", source=source, to="{topic}.clean")
    group.catch_up(relay, source)
    assert kept.items() <= kafka.topic_settings(f"{source}.clean").items()
    assert kafka.topic_settings(f"{source}.dropped")["cleanup.policy"] == "delete"

    # With the broker's defaults these would be gone, as this topic shows.
    kafka.create(expiring, 1, {"retention.ms": str(7 * 24 * HOUR_MS)})
    kafka.write(expiring, inserts(range(30), partitions=1))
    wait_for("the retention check", lambda: not kafka.read(expiring))
    assert kafka.read(f"{source}.clean") == by_partition(inserts(range(30)))
    assert len(kafka.read(f"{source}.dropped")) == 6


def test_a_new_topic_is_taken_without_restoring_the_others(group: Group, kafka: Kafka) -> None:
    topics = [f"{group.name}-{letter}" for letter in "ba"]
    kafka.create(topics[0], 3)
    kafka.write(topics[0], inserts(range(30)))
    relay = group.start("--create-topics", source=f"^{group.name}-", to="{topic}.clean")
    group.catch_up(relay, topics[0])
    kafka.create(topics[1], 3)
    relay.says("relaying 6 partitions; kept the state of 3, and took over 3")
    for topic in topics:
        kafka.write(topic, inserts(range(60)))
        group.catch_up(relay, topic)
        assert kafka.read(f"{topic}.clean") == by_partition(inserts(range(60)))
    assert relay.log.count("restored") == 1


def test_a_new_topic_that_shifts_partitions_between_relays_costs_no_repeat(group: Group, kafka: Kafka) -> None:
    topics = [f"{group.name}-{letter}" for letter in "acb"]
    for topic in topics[:2]:
        kafka.create(topic, 3)
        kafka.write(topic, inserts(range(30)))
    relays = [group.start("--create-topics", source=f"^{group.name}-", to="{topic}.clean") for _ in range(2)]
    for relay in relays:
        relay.says("relaying 3 partitions")
    kafka.create(topics[2], 1)
    kafka.write(topics[2], inserts(range(3), partitions=1))
    group.catch_up(relays[0], topics[2])
    for topic in topics[:2]:
        kafka.write(topic, inserts(range(60)))
        group.catch_up(relays[0], topic)
        assert kafka.read(f"{topic}.clean") == by_partition(inserts(range(60)))
    assert all("kept the state of" in relay.log.partition("the input topics have changed")[2] for relay in relays)


def test_no_pattern_takes_what_any_relay_writes_or_wrote(kafka: Kafka, tmp_path: Path) -> None:
    with Group(kafka, tmp_path, "ours") as ours, Group(kafka, tmp_path, "theirs") as theirs:
        for topic in "web.a", "web.scratch":
            kafka.create(topic, 3)
            kafka.write(topic, inserts(range(30), range(24, 30)))
        flags, pattern = ("--create-topics", "--exclude", "web.scratch"), r"^web\."
        former = ours.start(*flags, "--dropped", "{topic}.dropped", source=pattern, to="{topic}.ours")
        ours.catch_up(former, "web.a")
        assert former.stop() == 0

        relays = [(it, it.start(*flags, source=pattern, to=f"{{topic}}.{it.name}")) for it in (ours, theirs)]
        # Each new topic makes both look again, at all that the other has made.
        for topic in "web.b", "web.c":
            kafka.create(topic, 3)
            kafka.write(topic, inserts(range(3)))
            for group, relay in relays:
                group.catch_up(relay, topic)
        inputs = ["web.a", "web.b", "web.c"]
        outputs = [f"{topic}.{name}" for topic in inputs for name in ("ours", "theirs")]
        found = {topic for topic in kafka.admin.list_topics().topics if topic.startswith("web.")}
        assert found == {*inputs, *outputs, "web.a.dropped", "web.scratch"}
