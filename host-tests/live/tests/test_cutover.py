"""Moving a consumer onto the relay's output, and back."""

import json

from confluent_kafka import Consumer, KafkaError

from live.changes import inserts
from live.stack.kafka import Kafka, Record
from live.stack.process import DEADLINE_SECONDS, wait_for
from live.stack.relay import Group


def total_of(records: list[Record]) -> int:
    return sum(json.loads(it.value)["after"]["amount"] for it in records)


class Counter:
    """A consumer that sums the amounts, and knows nothing of repeats."""

    def __init__(self, group: Group) -> None:
        self.group, self.name, self.total = group, f"{group.name}-counter", 0
        own = {"group.id": self.name, "enable.auto.commit": False, "enable.partition.eof": True}
        self.settings = {**group.kafka.settings, **own, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 10}

    def read(self, topic: str, most: int | None = None) -> None:
        """Goes on from its offsets, for so many records of each partition or else to the end."""
        kafka = self.group.kafka
        wait_for("the last transaction", lambda: not kafka.has_open_transaction(topic))
        consumer = Consumer(self.settings)
        for partition in kafka.partitions(topic):
            consumer.assign([partition])
            messages = []
            while len(messages) != most and not (message := consumer.poll(DEADLINE_SECONDS)).error():
                messages.append(message)
            assert len(messages) == most or message.error().code() == KafkaError._PARTITION_EOF
            self.total += total_of([Record(0, None, it.value()) for it in messages])
            if messages:
                consumer.commit(messages[-1], asynchronous=False)
        consumer.close()

    def cut_over(self, *flags: str) -> str:
        done = self.group.command("cutover", "--consumer-group", self.name, *flags)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def refusal(self, *flags: str) -> str:
        done = self.group.command("cutover", "--consumer-group", self.name, *flags)
        assert done.returncode == 1, done.stdout
        return done.stderr


def test_a_counter_that_is_cut_over_and_back_during_replays_matches_the_ledger(group: Group, kafka: Kafka) -> None:
    counter, relay = Counter(group), group.start()

    def send(*spans: range) -> None:
        group.write(inserts(*spans))
        group.catch_up(relay)

    # Each transaction's marker sets the offsets apart. The connector is half way through a replay at each move.
    send(range(300))
    send(range(300, 600))
    counter.read(group.source, most=130)
    send(range(150, 450))
    plan = counter.cut_over("--dry-run")
    assert f"{group.source} partition 0 offset 130 -> {group.output} offset " in plan
    assert kafka.offsets(counter.name, group.output)[0].offset < 0
    assert counter.cut_over() == plan
    send(range(450, 900))
    counter.read(group.output)
    assert counter.total == total_of(inserts(range(900)))
    assert "moved before" in counter.refusal()

    send(range(600, 750))
    counter.read(group.output)
    send(range(750, 1_200), range(900, 1_050))
    counter.cut_over("--back")
    counter.read(group.source, most=50)
    assert counter.total == total_of(inserts(range(1_050)))
    counter.cut_over()
    send(range(1_050, 1_500))
    counter.read(group.output)
    assert counter.total == total_of(inserts(range(1_500)))


def test_from_inside_a_replay_only_a_counter_is_moved_and_it_counts_no_further_repeat(group: Group) -> None:
    counter = Counter(group)
    group.write(inserts(range(300), range(150, 450)))
    group.relay_all()
    counter.read(group.source, most=110)
    assert "--sink append" in counter.refusal()
    assert "(inside a replay)" in counter.cut_over("--sink", "append")
    counter.read(group.output)
    assert counter.total == total_of(inserts(range(450), range(150, 180)))


def test_a_consumer_that_runs_is_ahead_or_is_behind_the_output_is_refused(group: Group, kafka: Kafka) -> None:
    counter = Counter(group)
    group.write(inserts(range(30)))
    group.relay_all("--write-from", "end")
    assert "has no offset" in counter.refusal()
    counter.read(group.source, most=5)
    assert "does not reach back" in counter.refusal()
    group.write(inserts(range(30, 60)))
    counter.read(group.source)
    assert "let them catch up" in counter.refusal()

    group.relay_all()
    running = Consumer(counter.settings)
    running.subscribe([group.source])
    wait_for("the consumer to join", lambda: running.poll(0.1))
    assert "stop its consumers" in counter.refusal()
    running.close()
    counter.cut_over()
    counter.read(group.output)
    assert counter.total == total_of(inserts(range(60)))


def test_inputs_that_share_an_output_are_moved_only_where_one_offset_serves_all(group: Group, kafka: Kafka) -> None:
    counter, other = Counter(group), f"{group.name}-other"
    kafka.create(other, 3)
    relay = group.start(source=f"{group.source},{other}")
    for topic, span in [(group.source, range(30)), (other, range(30, 60))]:
        kafka.write(topic, inserts(span))
        group.catch_up(relay, topic)
    counter.read(group.source, most=5)
    counter.read(other, most=5)
    assert "mixes several inputs" in counter.refusal()
    counter.read(group.source)
    counter.cut_over()
    counter.read(group.output)
    assert counter.total == total_of(inserts(range(60)))
    counter.cut_over("--back")
    assert kafka.offsets(counter.name, other)[0].offset == 10
