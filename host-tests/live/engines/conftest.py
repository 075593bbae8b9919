"""`make test-engines`: the packages inside their engines, on one real broker. Each test has topics of its own."""

from live.tests.conftest import cluster, kafka

__all__ = ["cluster", "kafka"]
