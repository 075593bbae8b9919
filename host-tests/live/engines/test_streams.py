"""Kafka Streams on a recording of two topics, with each fault inside one of its replays."""

import itertools
import json
import lzma
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from live.stack.kafka import Kafka, Record
from live.stack.process import ROOT, Process, jars, wait_for, write_properties

RECORDING = ROOT / "tests/data/captures/pg-interleaved"
APPLICATION = Path(__file__).with_name("StreamsApplication.java")
PARTITIONS = 3
EXACTLY_ONCE = "exactly_once_v2"
# A record has so many repeats on each side, or it is not inside a replay.
MARGIN = 3

_numbers = itertools.count()


@dataclass
class Log:
    """One partition of one topic."""

    topic: str
    partition: int
    records: list[Record]
    is_repeat: list[bool]

    def is_inside_replay(self, offset: int) -> bool:
        return offset >= MARGIN and self.is_repeat[offset - MARGIN : offset + MARGIN] == [True] * 2 * MARGIN

    def middle_of_replay(self, number: int) -> int:
        runs = [list(run) for _, run in itertools.groupby(range(len(self.records)), self.is_repeat.__getitem__)]
        middles = (run[len(run) // 2] for run in runs)
        return list(filter(self.is_inside_replay, middles))[number]

    def changes(self) -> list[Record]:
        return [record for record, is_repeat in zip(self.records, self.is_repeat, strict=True) if not is_repeat]


def read_recording(prefix: str) -> list[Log]:
    repeats = set(map(int, RECORDING.with_suffix(".repeats").read_text().split()))
    logs: dict[tuple[str, int], Log] = {}
    with lzma.open(RECORDING.with_suffix(".jsonl.xz")) as lines:
        for number, it in enumerate(map(json.loads, lines), 1):
            place = f"{prefix}.{it['topic']}", it["partition"]
            headers = tuple(zip(it["headers"][::2], map(str.encode, it["headers"][1::2]), strict=True))
            value = it["payload"] and it["payload"].encode()
            log = logs.setdefault(place, Log(*place, [], []))
            log.records.append(Record(log.partition, it["key"].encode(), value, it["ts"], headers))
            log.is_repeat.append(number in repeats)
    return list(logs.values())


def launch(source: Path, *arguments: object) -> list[object]:
    (jar,) = (ROOT / "dist").glob("floodmark-*.jar")
    tuning = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    return ["java", *tuning, "-cp", f"{jar}:{jars('streams') / '*'}", source, *arguments]


class Trial(ExitStack):
    """An application, its topics and its instances."""

    def __init__(self, kafka: Kafka, home: Path, guarantee: str) -> None:
        super().__init__()
        self.kafka, self.home, self.guarantee, self.name = kafka, home, guarantee, f"streams{next(_numbers)}"
        self.logs = read_recording(self.name)
        self.topics = sorted({log.topic for log in self.logs})
        self.changelog = f"{self.name}-dedup-changelog"
        for topic in self.topics:
            kafka.create(topic, PARTITIONS)
            kafka.create(f"{topic}-out", PARTITIONS)

    def start(self, instance: str, more: dict[str, object] | None = None) -> Process:
        home = self.home / instance
        home.mkdir()
        settings = {
            "application.id": self.name,
            "client.id": instance,
            "bootstrap.servers": self.kafka.address,
            "processing.guarantee": self.guarantee,
            "state.dir": home / "state",
            "num.standby.replicas": 1,
            "commit.interval.ms": 1_000,
            "session.timeout.ms": 4_000,
            "heartbeat.interval.ms": 500,
            **(more or {}),
        }
        command = launch(APPLICATION, write_properties(home / "streams.properties", settings), *self.topics)
        return self.enter_context(Process(home, command, ready="REBALANCING to RUNNING"))

    def feed(self, replay: int | None = None) -> None:
        """Writes each partition up to the middle of a replay, or to its end."""
        for log in self.logs:
            end = None if replay is None else log.middle_of_replay(replay)
            self.kafka.write(log.topic, log.records[self.kafka.ends(log.topic)[log.partition] : end])

    def catch_up(self) -> None:
        wait_for("a commit of all the input", lambda: all(self.kafka.has_read(self.name, it) for it in self.topics))

    def committed(self, log: Log) -> int:
        return wait_for("the offsets", lambda: self.kafka.offsets(self.name, log.topic))[log.partition].offset

    def rest_inside_replay(self, replay: int) -> None:
        self.feed(replay)
        self.catch_up()
        assert all(log.is_inside_replay(self.committed(log)) for log in self.logs)

    def stall_inside_replay(self, instance: Process, replay: int) -> Path:
        """Holds the instance with work that it has not committed, until the file that this returns is deleted."""
        log = self.logs[0]
        offset = log.middle_of_replay(replay) - 1
        file = instance.home / f"stall-{log.topic}-{log.partition}-{offset}"
        file.touch()
        self.kafka.write(log.topic, log.records[self.committed(log) : offset + 1])
        instance.says(f"held by {file.name}")
        assert log.is_inside_replay(offset)
        assert not all(log.is_repeat[self.committed(log) : offset - 1]), "no change was waiting for a commit"
        return file

    def wait_for_owners(self, *instances: str) -> None:
        def owners() -> set[str]:
            return {client.split("-")[0] for client in self.kafka.owners(self.name)}

        wait_for(f"{instances} to own the partitions", lambda: owners() == set(instances))

    def finish(self, may_forget: bool = False) -> None:
        self.feed()
        self.catch_up()
        for topic in self.topics:
            logs = sorted((log for log in self.logs if log.topic == topic), key=lambda log: log.partition)
            changes, output = [it for log in logs for it in log.changes()], self.kafka.read(f"{topic}-out")
            lost, extra = Counter(changes) - Counter(output), Counter(output) - Counter(changes)
            print(f"{topic}: {len(changes)} changes, {lost.total()} lost, {extra.total()} too many")
            assert lost.total() == 0
            if self.guarantee == EXACTLY_ONCE:
                assert output == changes
            elif not may_forget:
                assert set(extra) <= set(changes), "one of the connector's repeats has passed"


@pytest.fixture(params=["at_least_once", EXACTLY_ONCE])
def trial(request: pytest.FixtureRequest, kafka: Kafka, tmp_path: Path) -> Iterator[Trial]:
    with Trial(kafka, tmp_path, request.param) as trial:
        yield trial


def test_kills_and_a_rebalance_inside_replays(trial: Trial) -> None:
    first = trial.start("first")
    trial.rest_inside_replay(0)
    trial.stall_inside_replay(first, 1)
    first.kill()

    second = trial.start("second")
    trial.rest_inside_replay(1)
    trial.start("third")
    trial.wait_for_owners("second", "third")
    trial.rest_inside_replay(2)
    second.says("Closed and recycled state")

    second.kill()
    trial.wait_for_owners("third")
    trial.finish()


def test_the_output_is_refused_and_then_a_restart(trial: Trial) -> None:
    # The output waits for the commit, so the changelog is on its way before the refusal comes back.
    first = trial.start("first", {"producer.linger.ms": 5_000, "producer.batch.size": 900_000})
    trial.rest_inside_replay(0)
    for topic in trial.topics:
        trial.kafka.change(f"{topic}-out", "message.timestamp.before.max.ms", 0)
        trial.kafka.change(f"{topic}-out", "message.timestamp.after.max.ms", 0)
    changelog, output = trial.kafka.read(trial.changelog), [trial.kafka.read(f"{it}-out") for it in trial.topics]

    trial.feed(1)
    assert first.exit_status() == 1
    assert "The timestamp should be within" in first.log
    assert [trial.kafka.read(f"{it}-out") for it in trial.topics] == output
    is_ahead = len(trial.kafka.read(trial.changelog)) > len(changelog)
    assert is_ahead == (trial.guarantee != EXACTLY_ONCE)
    # So the restart begins in the first replay.
    assert all(all(log.is_repeat[log.middle_of_replay(0) : trial.committed(log)]) for log in trial.logs)

    for topic, side in itertools.product(trial.topics, ["before", "after"]):
        trial.kafka.change(f"{topic}-out", f"message.timestamp.{side}.max.ms", 2**63 - 1)
    trial.start("second")
    trial.finish()


def test_a_former_owner_wakes_up_inside_a_replay(trial: Trial) -> None:
    first = trial.start("first", {"max.poll.interval.ms": 5_000})
    trial.rest_inside_replay(0)
    stall = trial.stall_inside_replay(first, 1)
    second = trial.start("second")
    trial.wait_for_owners("second")
    trial.rest_inside_replay(2)

    stall.unlink()
    first.says("Closed dirty")
    trial.wait_for_owners("first", "second")
    second.kill()
    trial.wait_for_owners("first")
    # Without transactions, nothing keeps it from writing its old state over the new.
    trial.finish(may_forget=True)


def test_the_example_copies_a_topic_without_its_repeats(kafka: Kafka, tmp_path: Path) -> None:
    trial = Trial(kafka, tmp_path, EXACTLY_ONCE)
    topic = trial.topics[0]
    trial.name, trial.topics, trial.logs = f"dedup-{topic}", [topic], [it for it in trial.logs if it.topic == topic]
    command = launch(ROOT / "examples/java/StreamsDedup.java", kafka.address, topic, f"{topic}-out")
    with Process(tmp_path, [command[0], f"-Djava.io.tmpdir={tmp_path}", *command[1:]]):
        trial.finish()
