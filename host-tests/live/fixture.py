"""A relay's state as a release wrote it, which later releases must open. `make relay-fixture` writes this one's."""

import json
import tempfile
from pathlib import Path

from confluent_kafka import TopicPartition

from live.changes import inserts
from live.stack.broker import Cluster
from live.stack.kafka import Kafka, Record, note_of
from live.stack.process import ROOT
from live.stack.relay import Group

VERSIONS = (1, 2, 3)
SOURCE, CHANGES = "fixture.orders", range(30)

# The window is smaller than the input, so the state reaches behind it.
FLAGS = ("--strategy", "full", "--window", 4)


def path(version: int) -> Path:
    return ROOT / f"tests/data/state/kafka-v{version}.json"


def topics(group: Group) -> dict[str, str]:
    return {"state": group.state, "history": group.history}


def save(group: Group) -> None:
    kafka, topic_id = group.kafka, group.kafka.topic_id(SOURCE)
    offsets = sorted(kafka.offsets(group.name, SOURCE).items())
    fixture: dict[str, object] = {
        "offsets": [[number, it.offset, note_of(it).replace(topic_id, "{id}")] for number, it in offsets]
    }
    for name, topic in topics(group).items():
        fixture[f"{name}_partitions"] = len(kafka.partitions(topic))
        fixture[name] = [[it.partition, (it.key or b"").hex(), it.value and it.value.hex()] for it in kafka.read(topic)]
    # The state points at offsets of the history, and `load` writes its records without gaps.
    chunks = kafka.read(group.history)
    assert kafka.size(group.history) == len(chunks) + len({it.partition for it in chunks}), "run it again"
    path(VERSIONS[-1]).write_text(json.dumps(fixture, indent=1) + "\n")


def load(group: Group, version: int) -> None:
    """Leaves the cluster as the relay that wrote the fixture left it, but for the output."""
    fixture, kafka = json.loads(path(version).read_text()), group.kafka
    group.create_topics()
    group.write(inserts(CHANGES))
    for name, topic in topics(group).items():
        if name in fixture:
            kafka.create(topic, fixture[f"{name}_partitions"], {"cleanup.policy": "compact"})
            pairs = [(home, bytes.fromhex(key), value and bytes.fromhex(value)) for home, key, value in fixture[name]]
            kafka.write(topic, [Record(*pair) for pair in pairs])
    notes = [
        (number, offset, note.replace("{id}", kafka.topic_id(SOURCE))) for number, offset, note in fixture["offsets"]
    ]
    kafka.move_offsets(group.name, [TopicPartition(SOURCE, *it) for it in notes])


def main() -> None:
    with (
        tempfile.TemporaryDirectory(prefix="floodmark-fixture-") as home,
        Cluster(Path(home, "kafka")) as cluster,
        Group(Kafka(cluster.address), Path(home), "fixture", SOURCE) as group,
    ):
        group.create_topics()
        group.write(inserts(CHANGES))
        group.relay_all(*FLAGS)
        save(group)


if __name__ == "__main__":
    main()
