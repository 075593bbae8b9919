"""`make test-upgrade`: the first release's relay is stopped, and this one takes over its group and its state."""

import os
import signal
from pathlib import Path

import pytest

from live.changes import inserts
from live.stack.broker import Cluster
from live.stack.kafka import Kafka, by_partition
from live.stack.process import wait_for
from live.stack.relay import PROGRAM, Group


@pytest.mark.parametrize(
    ("flags", "how"),
    [((), signal.SIGTERM), ((), signal.SIGKILL), (("--strategy", "full", "--window", 500), signal.SIGTERM)],
)
def test_nothing_is_lost_or_repeated(tmp_path: Path, flags: tuple[object, ...], how: signal.Signals) -> None:
    with Cluster(tmp_path / "kafka") as cluster, Group(Kafka(cluster.address), tmp_path, "clean") as group:
        group.create_topics()
        group.program = Path(os.environ["FLOODMARK_OLD_PROGRAM"])
        group.write(inserts(range(30_000), range(10_000, 20_000)))
        old = group.start(*flags)
        group.catch_up(old)
        assert not group.kafka.partitions(group.history)

        # It is stopped at work, inside a replay.
        group.write(inserts(range(20_000, 25_000)))
        size = group.kafka.size(group.state)
        group.write(inserts(range(25_000, 26_000)))
        wait_for("more state", lambda: group.kafka.size(group.state) > size or old.records() == 46_000, 0.002)
        old.stop(how)
        group.write(inserts(range(26_000, 40_000), range(3, 45_000)))
        group.program = PROGRAM
        assert "without its state" not in group.relay_all(*flags).log
        assert group.read() == by_partition(inserts(range(45_000)))

        # The manual's way back.
        group.kafka.delete(group.state)
        group.kafka.delete(group.history)
        group.program = Path(os.environ["FLOODMARK_OLD_PROGRAM"])
        group.write(inserts(range(45_000, 46_000), range(45_500, 47_000)))
        group.relay_all(*flags)
        assert group.read() == by_partition(inserts(range(47_000)))
