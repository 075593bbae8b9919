"""What the tests do to Kafka, and ask of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, OffsetSpec
from confluent_kafka.cimpl import NewPartitions, NewTopic

from live.stack.process import DEADLINE_SECONDS, wait_for


@dataclass(frozen=True)
class Record:
    partition: int
    key: bytes | None
    value: bytes | None
    timestamp_ms: int = 1_700_000_000_000
    headers: tuple[tuple[str, Any], ...] = ()


def by_partition(records: Iterable[Record]) -> list[Record]:
    return sorted(records, key=lambda record: record.partition)


def note_of(offset: TopicPartition) -> str:
    """Returns a relay's note. The client reads on past its end, up to a zero byte."""
    try:
        note = (offset.metadata or "").encode()
    except UnicodeDecodeError as error:
        note = error.object
    return "".join(note.decode(errors="replace").partition("}}")[:2])


class Kafka:
    def __init__(self, address: str) -> None:
        self.address = address
        self.settings: dict[str, Any] = {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self.reconnect()

    def reconnect(self) -> None:
        """An admin client that has lost its only broker may never find a group's coordinator again."""
        self.admin = AdminClient(self.settings)
        self.onlookers: dict[str, Consumer] = {}

    def create(self, topic: str, partitions: int, settings: dict[str, str] | None = None) -> None:
        """The tests' records are years old, so a topic keeps them for good unless `settings` say otherwise."""
        config = {"retention.ms": "-1", **(settings or {})}
        self.admin.create_topics([NewTopic(topic, partitions, config=config)])[topic].result()
        wait_for(f"the topic {topic}", lambda: self.ends(topic))

    def delete(self, topic: str) -> None:
        self.admin.delete_topics([topic])[topic].result()
        wait_for(f"{topic} to go", lambda: not self.partitions(topic))

    def grow(self, topic: str, partitions: int) -> None:
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        wait_for("the new partition", lambda: len(self.ends(topic)) == partitions)

    def change(self, topic: str, setting: str, value: object) -> None:
        entry = ConfigEntry(setting, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([resource])[resource].result()
        wait_for(f"the new {setting}", lambda: self.topic_settings(topic)[setting] == str(value))

    def topic_settings(self, topic: str) -> dict[str, str]:
        resource = ConfigResource("topic", topic)
        return {name: it.value for name, it in self.admin.describe_configs([resource])[resource].result().items()}

    def topic_id(self, topic: str) -> str:
        return str(self.admin.describe_topics(TopicCollection([topic]))[topic].result().topic_id)

    def partitions(self, topic: str) -> list[TopicPartition]:
        count = len(self.admin.list_topics(topic, timeout=DEADLINE_SECONDS).topics[topic].partitions)
        return [TopicPartition(topic, number) for number in range(count)]

    def ends(self, topic: str, isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED) -> dict[int, int]:
        """Returns nothing while a partition has no leader."""
        request = {partition: OffsetSpec.latest() for partition in self.partitions(topic)}
        try:
            answers = self.admin.list_offsets(request, isolation_level=isolation) if request else {}
            return {partition.partition: answer.result().offset for partition, answer in answers.items()}
        except KafkaException:
            return {}

    def size(self, topic: str) -> int:
        return sum(wait_for(f"the ends of {topic}", lambda: self.ends(topic)).values())

    def has_open_transaction(self, topic: str) -> bool:
        return self.size(topic) > sum(self.ends(topic, IsolationLevel.READ_COMMITTED).values())

    def offsets(self, group: str, topic: str) -> dict[int, TopicPartition]:
        """Asks as a consumer, since an admin client crashes if the coordinator has moved (librdkafka issue 5040)."""
        if group not in self.onlookers:
            own = {"group.id": group, "enable.auto.commit": False, "isolation.level": "read_uncommitted"}
            self.onlookers[group] = Consumer({**self.settings, **own})
        try:
            return {it.partition: it for it in self.onlookers[group].committed(self.partitions(topic), timeout=5)}
        except KafkaException:
            return {}

    def move_offsets(self, group: str, offsets: list[TopicPartition]) -> None:
        self.admin.alter_consumer_group_offsets([ConsumerGroupTopicPartitions(group, offsets)])[group].result()

    def has_read(self, group: str, topic: str) -> bool:
        ends, offsets = self.ends(topic), self.offsets(group, topic)
        return bool(ends and offsets) and all(max(offsets[it].offset, 0) == end for it, end in ends.items())

    def owners(self, group: str) -> set[str]:
        """Returns the client ids of the members that have partitions."""
        members = self.admin.describe_consumer_groups([group])[group].result().members
        return {it.client_id for it in members if it.assignment and it.assignment.topic_partitions}

    def producer(self, settings: dict[str, Any] | None = None) -> Producer:
        return Producer({**self.settings, "compression.type": "lz4", "enable.idempotence": True, **(settings or {})})

    def write(self, topic: str, records: Iterable[Record], producer: Producer | None = None) -> None:
        failures: list[KafkaError | None] = []
        if producer is None:
            producer = self.producer({"delivery.report.only.error": True})
        for it in records:
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.produce(
                topic,
                key=it.key,
                value=it.value,
                partition=it.partition,
                timestamp=it.timestamp_ms,
                headers=list(it.headers),
                on_delivery=lambda error, _: failures.append(error),
            )
        if producer.flush(DEADLINE_SECONDS) or any(failures):
            raise RuntimeError(f"cannot write to {topic}: {next(filter(None, failures), 'timed out')}")

    def read(self, topic: str) -> list[Record]:
        """Returns the committed records, by partition, once the transactions that are open now have ended."""
        ends = wait_for(f"the ends of {topic}", lambda: self.ends(topic))

        def is_settled() -> bool:
            stable = self.ends(topic, IsolationLevel.READ_COMMITTED)
            return all(stable.get(number, -1) >= end for number, end in ends.items())

        wait_for(f"the transactions in {topic} to end", is_settled)
        reading = {"isolation.level": "read_committed", "enable.partition.eof": True, "enable.auto.commit": False}
        haste = {"fetch.wait.max.ms": 10, "fetch.queue.backoff.ms": 10}
        consumer = Consumer({**self.settings, **reading, **haste, "group.id": "reader"})
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in ends])
        records, unread = [], set(ends)
        while unread:
            message: Any = consumer.poll(DEADLINE_SECONDS)
            if message is None or message.error() and message.error().code() != KafkaError._PARTITION_EOF:
                raise RuntimeError(f"cannot read {topic}: {message and message.error()}")
            if message.error():
                unread.discard(message.partition())
            else:
                timestamp_ms, headers = message.timestamp()[1], tuple(message.headers() or ())
                records.append(Record(message.partition(), message.key(), message.value(), timestamp_ms, headers))
        consumer.close()
        return by_partition(records)
