"""PostgreSQL, Debezium, Kafka and two relays, any of which can be killed while changes flow."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from live.stack.broker import Cluster
from live.stack.debezium import Connect, postgres
from live.stack.kafka import Kafka
from live.stack.process import Process, wait_for
from live.stack.relay import Group
from live.workload import TOPIC, Audit, Workload, audit, rows_without_proof


@dataclass
class Pipeline:
    workload: Workload
    connect: Connect
    group: Group

    def kill_during(self, changes: int, victim: Process) -> None:
        """Kills the victim as soon as the first of these changes reach the output, and starts it again."""
        self.trickle_until_all_work()
        kafka, output = self.group.kafka, self.group.output
        size = kafka.size(output)
        with ThreadPoolExecutor() as pool:
            writing = pool.submit(self.workload.run, changes)
            wait_for("more output", lambda: kafka.size(output) > size + changes // 10, pause_seconds=0.005)
            victim.kill()
            victim.start()
            writing.result()
        kafka.reconnect()

    def trickle_until_all_work(self) -> None:
        """A kill tells little if it finds the pipeline still recovering from the last."""
        before = {relay: relay.records() for relay in self.group.relays}

        def all_work() -> bool:
            self.workload.run(20)
            return all(relay.records() > records for relay, records in before.items())

        wait_for("each relay to commit", all_work, pause_seconds=0.3)

    def drain(self) -> None:
        """Waits until all that was committed has been relayed."""
        kafka, sizes = self.group.kafka, [-1]

        def has_every_change() -> bool:
            # Reading the topic is dear, so wait until it has stopped growing.
            sizes.append(kafka.size(TOPIC))
            return sizes[-1] == sizes[-2] and not audit(self.workload.ledger, kafka.read(TOPIC)).lost

        wait_for("Debezium to send every change", has_every_change, pause_seconds=1)
        self.group.catch_up(self.group.relays[0])

    def check(self, changes: int) -> None:
        """Fails unless the input has repeats, and the output has each change once and in order."""
        self.drain()
        truth, source = self.workload.ledger, self.group.kafka.read(TOPIC)
        assert self.workload.changes >= changes
        assert audit(truth, source).repeated > 0
        assert audit(truth, self.group.read(), rows_without_proof(source)) == Audit()


@contextmanager
def pipeline(home: Path, cluster: Cluster, prepare: Callable[[Group], None] | None = None) -> Iterator[Pipeline]:
    with (
        postgres() as port,
        closing(Workload(port)) as workload,
        Group(Kafka(cluster.address), home, "clean", TOPIC) as group,
    ):
        group.create_topics(partitions=4)
        if prepare:
            prepare(group)
        group.start()
        group.start()
        with Connect(home / "connect", cluster.address, port) as connect:
            # Until Debezium has saved a place, a kill makes it start afresh and skip changes.
            workload.run(500)
            wait_for("Debezium to save its place", lambda: connect.offsets.exists() and group.kafka.size(TOPIC))
            yield Pipeline(workload, connect, group)
