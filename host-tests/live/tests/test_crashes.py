"""Kills and pauses cost no change, and no repeat that can be proved."""

import json
import signal
import time
from collections.abc import Callable
from pathlib import Path

import pytest

from live.changes import inserts
from live.pipeline import pipeline
from live.stack.broker import Cluster
from live.stack.kafka import Record, by_partition
from live.stack.process import wait_for
from live.stack.relay import BROKEN_PROGRAM, Group, Relay
from live.workload import Audit, audit, ledger_of, rows_without_proof

CLEAN = Audit(lost=0, repeated=0, rows_out_of_order=0)


def test_every_change_comes_out_once_and_in_order_while_everything_is_killed(cluster: Cluster, tmp_path: Path) -> None:
    with pipeline(tmp_path, cluster) as live:
        first, second = live.group.relays
        victims = [live.connect, first, cluster.brokers[0], second] * 3
        for victim in victims:
            live.kill_during(100_000 // len(victims), victim)
        live.check(100_000)


def change(row: int, operation: str, lsn: int) -> Record:
    image = {"before" if operation == "d" else "after": {"id": row, "version": lsn}}
    value = {"before": None, "after": None, **image, "source": {"connector": "postgresql", "lsn": lsn}, "op": operation}
    return Record(0, b'{"id":%d}' % row, json.dumps(value).encode())


@pytest.mark.parametrize("first_resent", [2, 3, 5])
def test_a_batch_that_is_sent_again_passes_only_where_it_cannot_be_proved(group: Group, first_resent: int) -> None:
    tombstone = Record(0, b'{"id":2}', None)
    sent = [change(1, "c", 1), change(2, "c", 2), change(2, "d", 3), tombstone, change(3, "c", 4), change(4, "c", 5)]
    truth, source = ledger_of(sent), sent + sent[first_resent:]
    group.write(source)
    group.relay_all()

    without_proof = {3: {2}, 5: {4}}.get(first_resent, set())
    assert rows_without_proof(source) == without_proof
    assert audit(truth, group.read()) == (Audit(lost=0, repeated=1, rows_out_of_order=1) if without_proof else CLEAN)
    assert audit(truth, group.read(), without_proof) == CLEAN


class Feed:
    """Writes new changes, each time after a replay of the last ones."""

    def __init__(self, group: Group) -> None:
        self.group, self.changes = group, 0

    def more(self) -> None:
        self.group.write(inserts(range(max(self.changes - 500, 0), self.changes + 3_000)))
        self.changes += 3_000

    def freeze(self, relay: Relay, is_wanted: Callable[[], bool]) -> None:
        """Feeds the relay until it is caught, and stopped, at the wanted point of a transaction."""

        def is_caught() -> bool:
            relay.child.send_signal(signal.SIGSTOP)
            self.more()
            # The relay runs a moment at a time, so that this does not depend on who is faster.
            while not self.group.kafka.has_read(self.group.name, self.group.source):
                relay.check_is_running()
                relay.child.send_signal(signal.SIGCONT)
                time.sleep(0.002)
                relay.child.send_signal(signal.SIGSTOP)
                # The second look comes after the requests that were on their way.
                if is_wanted():
                    time.sleep(0.5)
                    if is_wanted():
                        return True
            return False

        wait_for("an open transaction", is_caught)

    def lost_and_repeated(self) -> tuple[int, int]:
        wanted, given = by_partition(inserts(range(self.changes))), self.group.read()
        lost, repeated = len(set(wanted) - set(given)), len(given) - len(set(given))
        assert lost or repeated or given == wanted
        return lost, repeated


def kill_while_writing_output(group: Group) -> tuple[int, int]:
    # With an id of its own, a relay takes its predecessor's place at once.
    feed, relay = Feed(group), group.start(settings={"group.instance.id": "one"})
    for _ in range(3):
        feed.freeze(relay.says("relaying"), lambda: group.kafka.has_open_transaction(group.output))
        relay.kill()
        relay.start()
    feed.more()
    group.catch_up(relay)
    return feed.lost_and_repeated()


def pause_past_the_session(group: Group, has_written_state: bool) -> tuple[int, int]:
    def is_wanted() -> bool:
        is_open = group.kafka.has_open_transaction
        return is_open(group.output) and is_open(group.state) == has_written_state

    # The transaction outlives the pause, so only the group's fence can stop it.
    feed, paused = Feed(group), group.start(settings={"transaction.timeout.ms": 120_000}).says("relaying")
    feed.freeze(paused, is_wanted)
    successor = group.start()
    wait_for("the successor to own all", lambda: group.kafka.owners(group.name) == {successor.home.name})
    feed.more()
    if has_written_state:
        successor.says("waiting for an open transaction")
        assert "relaying" not in successor.log
    else:
        group.catch_up(successor)

    paused.child.send_signal(signal.SIGCONT)
    wait_for("both to own some", lambda: len(group.kafka.owners(group.name)) == 2)
    feed.more()
    group.catch_up(paused)
    return feed.lost_and_repeated()


def test_a_relay_killed_in_a_transaction_loses_and_repeats_nothing(group: Group) -> None:
    assert kill_while_writing_output(group) == (0, 0)


@pytest.mark.parametrize("has_written_state", [False, True])
def test_a_relay_paused_past_its_session_writes_nothing_twice(group: Group, has_written_state: bool) -> None:
    assert pause_past_the_session(group, has_written_state) == (0, 0)


def test_a_build_that_commits_state_first_loses_changes_when_killed(group: Group) -> None:
    group.program = BROKEN_PROGRAM
    lost, _ = kill_while_writing_output(group)
    assert lost > 0


def test_a_build_that_commits_state_first_loses_changes_when_paused(group: Group) -> None:
    group.program = BROKEN_PROGRAM
    lost, _ = pause_past_the_session(group, has_written_state=False)
    assert lost > 0


def test_a_broker_that_goes_away_is_waited_for(group: Group, cluster: Cluster) -> None:
    feed, relay, stopped, (broker,) = Feed(group), group.start(), group.start(), cluster.brokers
    feed.more()
    group.catch_up(relay)
    wait_for("both to own some", lambda: len(group.kafka.owners(group.name)) == 2)
    relay.becomes_ready()
    broker.kill()
    try:
        relay.says("no broker answers")
        assert (relay.get("/ready"), relay.get("/live")[0]) == ((503, "waiting for Kafka\n"), 200)
        wait_for("lag", lambda: any(lag > 10 for name, lag in relay.metrics().items() if "lag_seconds" in name))
        assert stopped.stop() == 0
    finally:
        broker.start()
    group.kafka.reconnect()
    feed.more()
    group.catch_up(relay)
    assert feed.lost_and_repeated() == (0, 0)
    relay.becomes_ready()
