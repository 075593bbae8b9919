"""`make test-fluvio-cluster`: the manual's commands and topic file, on a real cluster."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import pytest

from live.changes import inserts
from live.stack.fluvio import Fluvio
from live.stack.process import ROOT, Process

MANUAL = (ROOT / "docs/fluvio.md").read_text()
CREATE_MODULE, *CONSUME = [shlex.split(line)[1:] for line in re.findall("^fluvio .*", MANUAL, re.M)]
TOPIC_FILE = re.search("```yaml\n(.*?)```", MANUAL, re.S)[1]
TOPIC = "orders"

# A batch that is longer than a segment fails in the leader's storage, after a topic's filter has run.
SMALL_SEGMENTS = "retention: {segment-size: 4096 B}\n"


@pytest.fixture
def fluvio(tmp_path: Path) -> Iterator[Fluvio]:
    with Fluvio(tmp_path) as fluvio:
        fluvio.run(*CREATE_MODULE)
        yield fluvio


def create(fluvio: Fluvio, is_filtered: bool, more: str = "") -> None:
    text = TOPIC_FILE if is_filtered else TOPIC_FILE.partition("deduplication:")[0]
    (fluvio.home / "topic.yaml").write_text(text + "partition: {count: 1, replication: 2}\n" + more)
    fluvio.run("topic", "create", "--config", fluvio.home / "topic.yaml")
    fluvio.wait_for_replicas(TOPIC)


def ids(output: bytes | str) -> list[int]:
    return [int(it) for it in re.findall(r'"after":\{"id":(\d+)', str(output))]


def stored(fluvio: Fluvio) -> list[int]:
    return ids(fluvio.run("consume", TOPIC, "--beginning", "-d"))


def test_a_consumer_gets_each_change_once_from_either_leader(fluvio: Fluvio) -> None:
    create(fluvio, is_filtered=False)
    fluvio.produce(TOPIC, inserts(range(300), range(100, 200)))
    assert ids(fluvio.run(*CONSUME[0], "-d")) == list(range(300))
    fluvio.kill_leader(TOPIC)
    fluvio.produce(TOPIC, inserts(range(200, 400)))
    assert len(stored(fluvio)) == 600
    for command in CONSUME:
        assert ids(fluvio.run(*command, "-d")) == list(range(400))


def test_a_consumer_whose_leader_is_killed_inside_a_replay_gets_the_rest_of_it(fluvio: Fluvio) -> None:
    create(fluvio, is_filtered=False)
    fluvio.produce(TOPIC, inserts(range(300), range(100, 200)))
    (fluvio.home / "consumer").mkdir()
    with Process(fluvio.home / "consumer", [*fluvio.client, *CONSUME[0]], ready='"id":299,') as consumer:
        fluvio.kill_leader(TOPIC)
        fluvio.produce(TOPIC, inserts(range(200, 400)))
        found = ids(consumer.says('"id":399,').log)
    # The new instance starts at a batch's first record, and so knows the last few changes before the replay.
    first, again, last = found[:300], found[300:-100], found[-100:]
    assert first + last == list(range(400))
    assert len(again) >= 100 and again == list(range(100, 300))[: len(again)]


def test_a_topics_filter_stays_exact_when_its_leader_is_killed_inside_a_replay(fluvio: Fluvio) -> None:
    create(fluvio, is_filtered=True)
    fluvio.produce(TOPIC, inserts(range(300), range(100, 200)))
    fluvio.kill_leader(TOPIC)
    fluvio.produce(TOPIC, inserts(range(200, 400)))
    assert stored(fluvio) == list(range(400))


@pytest.mark.parametrize("is_filtered", [False, True])
def test_a_write_that_fails_and_is_retried_is_lost_only_behind_a_topics_filter(
    fluvio: Fluvio, is_filtered: bool
) -> None:
    create(fluvio, is_filtered, SMALL_SEGMENTS)
    fluvio.produce(TOPIC, inserts(range(3)))
    with pytest.raises(RuntimeError, match="(?i)too large"):
        fluvio.produce(TOPIC, inserts(range(3, 23)), "--linger", "1s")
    fluvio.produce(TOPIC, inserts(range(3, 26)), "--batch-size", "2000")
    fluvio.wait_for_replicas(TOPIC)
    if is_filtered:
        assert stored(fluvio) == [0, 1, 2, 23, 24, 25]
    else:
        assert ids(fluvio.run(*CONSUME[0], "-d")) == list(range(26))
