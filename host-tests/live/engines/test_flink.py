"""A Flink mini-cluster on a recording of two topics, killed and rescaled inside its replays."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

import pytest

from live.engines.test_streams import PARTITIONS, Log, read_recording
from live.stack.kafka import Kafka, Record
from live.stack.process import HOST, ROOT, Process, jars, run, wait_for, write_properties

Settings = dict[str, object]

BASE: Settings = {
    # So long that the only checkpoints are those that a test asks for.
    "execution.checkpointing.interval": "10000 d",
    "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
    "pipeline.generic-types": "false",
    "rest.bind-address": HOST,
    "rest.bind-port": 0,
    "restart-strategy.type": "none",
    "test.guarantee": "EXACTLY_ONCE",
    "test.pause-ms": 0,
    "test.uid": "dedup",
    "test.window": 1_000_000,
}
AT_LEAST_ONCE: Settings = {"execution.checkpointing.mode": "AT_LEAST_ONCE", "test.guarantee": "AT_LEAST_ONCE"}
UNALIGNED: Settings = {"execution.checkpointing.unaligned.enabled": "true"}
# With so small a window, the proof of each replay is read from RocksDB.
ROCKSDB: Settings = {"state.backend.type": "rocksdb", "execution.checkpointing.incremental": "true", "test.window": 30}

_numbers = itertools.count()


def wait_beside(process: Process, what: str, has_happened: Callable[[], bool]) -> None:
    """Fails at once, and with its log, if the process ends."""

    def look() -> bool:
        process.check_is_running()
        return has_happened()

    wait_for(what, look)


@pytest.fixture(scope="module")
def java(tmp_path_factory: pytest.TempPathFactory) -> list[object]:
    """Flink cannot load the classes of a source file that is run without compiling."""
    classes = tmp_path_factory.mktemp("flink")
    (jar,) = (ROOT / "dist").glob("floodmark-*.jar")
    path = f"{jar}:{jars('flink') / '*'}:{classes}"
    sources = Path(__file__).with_name("FlinkJob.java"), ROOT / "examples/java/FlinkDedup.java"
    run(["javac", "-Xlint:all,-path", "-Werror", "-cp", path, "-d", classes, *sources], classes)
    return ["java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.io.tmpdir=.", "-cp", path]


class Job(ExitStack):
    """A job, its topics, and the last checkpoint of its processes."""

    def __init__(self, kafka: Kafka, home: Path, java: list[object]) -> None:
        super().__init__()
        self.kafka, self.home, self.java, self.name = kafka, home, java, f"flink{next(_numbers)}"
        self.logs = read_recording(self.name)
        self.topics = sorted({log.topic for log in self.logs})
        self.settings = BASE | {
            "execution.checkpointing.dir": (home / "checkpoints").as_uri(),
            "test.brokers": kafka.address,
            "test.name": self.name,
            "test.topics": ",".join(self.topics),
        }
        self.process = Process(home, [*java, "FlinkJob", "job.properties"], ready="all tasks run")
        self.callback(self.process.kill)
        for topic in self.topics:
            kafka.create(topic, PARTITIONS)
            kafka.create(f"{topic}-out", PARTITIONS)

    def restart(self, parallelism: int) -> None:
        """Kills the process, if there is one, and starts from the last checkpoint."""
        self.process.kill()
        write_properties(self.home / "job.properties", self.settings | {"parallelism.default": parallelism})
        self.process.start()

    def checkpoint(self) -> None:
        (request := self.home / "checkpoint").touch()
        wait_beside(self.process, "a checkpoint", lambda: not request.exists())
        self.settings["execution.state-recovery.path"] = re.findall(r"^checkpoint at (.*)", self.process.log, re.M)[-1]

    def feed(self, replay: int | None = None) -> None:
        """Writes each partition up to the middle of a replay, or to its end."""
        for log in self.logs:
            end = None if replay is None else log.middle_of_replay(replay)
            self.kafka.write(log.topic, log.records[self.fed(log) : end])

    def fed(self, log: Log) -> int:
        return self.kafka.ends(log.topic)[log.partition]

    def checkpointed(self, log: Log) -> int:
        """The source tells Kafka the offsets of each checkpoint that completes."""
        return wait_for("the offsets", lambda: self.kafka.offsets(self.name, log.topic))[log.partition].offset

    def has_read_all(self) -> bool:
        return all(self.kafka.has_read(self.name, topic) for topic in self.topics)

    def written(self) -> int:
        """Counts the output with what is not committed, and with the markers of transactions."""
        return sum(self.kafka.size(f"{topic}-out") for topic in self.topics)

    def wait_until_written(self, count: int) -> None:
        wait_beside(self.process, "the output", lambda: self.written() >= count)

    def checkpoint_all(self) -> None:
        def next_has_all() -> bool:
            self.checkpoint()
            return self.has_read_all()

        wait_for("a checkpoint of all the input", next_has_all, 0.5)

    def checkpoint_inside_replay(self, replay: int) -> None:
        self.feed(replay)
        self.checkpoint_all()
        assert all(log.is_inside_replay(self.checkpointed(log)) for log in self.logs)

    def run_ahead_into_replay(self, replay: int) -> None:
        """Has the job write changes that no checkpoint knows, up to the middle of a later replay."""
        # This waits for the markers of the last commit, which must not count as new output.
        self.output()
        before = self.written()
        self.feed(replay)
        changes = sum(log.is_repeat[self.checkpointed(log) : self.fed(log)].count(False) for log in self.logs)
        self.wait_until_written(before + changes)
        assert changes > 100
        assert all(log.is_inside_replay(self.fed(log)) and self.checkpointed(log) < self.fed(log) for log in self.logs)

    def output(self) -> list[Record]:
        return [record for topic in self.topics for record in self.kafka.read(f"{topic}-out")]

    def changes(self) -> list[Record]:
        return [it for log in sorted(self.logs, key=lambda log: (log.topic, log.partition)) for it in log.changes()]

    def finish(self) -> list[Record]:
        self.feed()
        self.checkpoint_all()
        output = self.output()
        lost, extra = Counter(self.changes()) - Counter(output), Counter(output) - Counter(self.changes())
        print(f"{len(self.changes())} changes, {lost.total()} lost, {extra.total()} too many")
        assert lost.total() == 0
        return output

    def suffer(self) -> list[Record]:
        self.restart(1)
        self.checkpoint_inside_replay(0)
        self.run_ahead_into_replay(1)
        self.restart(3)
        self.checkpoint_inside_replay(1)
        self.run_ahead_into_replay(2)
        self.restart(2)
        self.checkpoint_inside_replay(2)
        self.restart(1)
        return self.finish()

    def suffer_backpressure(self) -> list[Record]:
        """Takes each checkpoint while a slow sink keeps records waiting before the filter."""
        self.settings |= {"taskmanager.memory.segment-size": "4 kb", "test.pause-ms": 20}
        self.feed()
        for parallelism in 2, 3, 1:
            self.restart(parallelism)
            self.wait_until_written(self.written() + 100)
            self.checkpoint()
            assert self.written() < len(self.changes()), "no record was on its way"
        self.settings["test.pause-ms"] = 0
        self.restart(2)
        return self.finish()


@pytest.fixture
def job(kafka: Kafka, tmp_path: Path, java: list[object]) -> Iterator[Job]:
    with Job(kafka, tmp_path, java) as job:
        yield job


@pytest.mark.parametrize("settings", [{}, ROCKSDB], ids=["heap", "rocksdb"])
def test_kills_and_rescales_inside_replays_lose_and_repeat_nothing(job: Job, settings: Settings) -> None:
    job.settings |= settings
    assert job.suffer() == job.changes()


def test_at_least_once_repeats_only_what_flink_itself_writes_again(job: Job) -> None:
    job.settings |= AT_LEAST_ONCE
    output = job.suffer()
    assert set(output) == set(job.changes())
    assert len(output) > len(job.changes()), "no kill fell between an output and its checkpoint"


def test_rescaling_unaligned_checkpoints_under_backpressure_keeps_each_partitions_order(job: Job) -> None:
    job.settings |= UNALIGNED
    assert job.suffer_backpressure() == job.changes()


def test_at_least_once_under_backpressure_loses_nothing(job: Job) -> None:
    # Barriers are not aligned, so a checkpoint's state can be ahead of its offsets.
    job.settings |= AT_LEAST_ONCE
    assert set(job.suffer_backpressure()) >= set(job.changes())


def test_these_checks_notice_an_operator_that_loses_its_state(job: Job) -> None:
    job.restart(1)
    job.checkpoint_inside_replay(0)
    job.settings |= {"test.uid": "another", "execution.state-recovery.ignore-unclaimed-state": "true"}
    job.restart(3)
    assert set(job.finish()) > set(job.changes())


def test_the_example_copies_a_topic_without_its_repeats(job: Job) -> None:
    topic = job.topics[0]
    job.name, job.topics, job.logs = f"dedup-{topic}", [topic], [log for log in job.logs if log.topic == topic]
    job.feed()
    with Process(job.home, [*job.java, "FlinkDedup", job.kafka.address, topic, f"{topic}-out"]) as example:
        wait_beside(example, "the example to catch up", job.has_read_all)
        assert job.output() == job.changes()
