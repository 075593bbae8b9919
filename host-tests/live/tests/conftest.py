"""All tests share one broker. Each has a group and topics of its own."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import pytest

from live.stack.broker import Cluster
from live.stack.kafka import Kafka
from live.stack.relay import Group

_numbers = itertools.count()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    with Cluster(tmp_path_factory.mktemp("kafka") / "cluster") as cluster:
        yield cluster


@pytest.fixture
def kafka(cluster: Cluster) -> Kafka:
    return Kafka(cluster.address)


@pytest.fixture
def group(kafka: Kafka, tmp_path: Path) -> Iterator[Group]:
    with Group(kafka, tmp_path, f"case{next(_numbers):02}") as group:
        group.create_topics()
        yield group
    # Pytest shows this if the test has failed.
    for log in sorted(tmp_path.glob("*/*.log")):
        print(f"{log}:\n{log.read_text()}")
