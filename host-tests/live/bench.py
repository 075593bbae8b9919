"""`make bench-relay`: the relay's speed beside `--strategy none`, its delay, a takeover and a long replay."""

import argparse
import re
import statistics
import tempfile
import time
from pathlib import Path

from live.changes import insert
from live.delay import measure_delay
from live.stack.broker import Cluster
from live.stack.kafka import Kafka
from live.stack.process import wait_for
from live.stack.relay import Group

SOURCE, PARTITIONS = "orders", 4


def measure(group: Group, strategy: str, records: int) -> tuple[float, str]:
    """Returns the records per second, and what a relay says when it restores that state."""
    relay = group.start("--strategy", strategy, "--create-topics").says("relaying")
    began = time.monotonic()
    wait_for("the relay to finish", lambda: relay.records() == records)
    speed = records / (time.monotonic() - began)
    relay.stop()
    restored = re.findall("restored .*", relay.start().says("restored").log)[0]
    relay.stop()
    group.kafka.delete(group.output)
    return speed, restored


def send_short_changes(kafka: Kafka, topic: str, numbers: range) -> None:
    """The size of a record does not show in the state, and these are quick to send."""
    producer = kafka.producer({"linger.ms": 50, "delivery.report.only.error": True})
    value = b'{"source":{"connector":"postgresql","lsn":%d},"op":"c"}'
    for start in numbers[::10_000]:
        while len(producer) > 50_000:
            producer.poll(0.01)
        for number in range(start, min(start + 10_000, numbers.stop)):
            producer.produce(topic, value % (number + 1), b"%d" % number, number % PARTITIONS)
    producer.flush()


def measure_history(group: Group, changes: int) -> None:
    """Fills the window and the history, has another relay take them over, and replays a seventh of the changes."""
    group.create_topics(PARTITIONS)
    relay = group.start().says("relaying")
    send_short_changes(group.kafka, group.source, range(changes))
    group.catch_up(relay)
    relay.stop()
    # Kafka compacts the state topic in its own time, and until then a takeover reads the chunks that have been deleted.
    for pause in (0, 20, 20):
        time.sleep(pause)
        relay = group.start().says("restored")
        print(f"with a history, after a pause of {pause} s: {re.findall('restored .*', relay.log)[0]}", flush=True)
        relay.stop()
    replay = range(changes - changes // 7, changes)
    send_short_changes(group.kafka, group.source, replay)
    relay, began = group.start().says("relaying"), time.monotonic()
    wait_for("the relay to finish", lambda: relay.records() == len(replay))
    speed = len(replay) / (time.monotonic() - began)
    relay.stop()
    print(f"a replay: {speed:,.0f} records/s; {re.findall('[0-9]+ records in.* dropped', relay.log)[0]}")


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--records", type=int, default=1_500_000)
    flags.add_argument("--rounds", type=int, default=5)
    flags.add_argument("--history-changes", type=int, default=21_100_000)
    flags.add_argument("--delay-seconds", type=int, default=60)
    given = flags.parse_args()
    speeds: dict[str, list[float]] = {"none": [], "window": []}
    with (
        tempfile.TemporaryDirectory(prefix="floodmark-bench-") as home,
        Cluster(Path(home, "kafka"), is_tuned_for_start=False) as cluster,
    ):
        kafka = Kafka(cluster.address)
        kafka.create(SOURCE, PARTITIONS)
        # No repeats: a record that is dropped would be cheaper than one that is written.
        kafka.write(SOURCE, (insert(number, PARTITIONS) for number in range(given.records)))
        print(f"{given.records:,} records of {len(insert(given.records).value or b'')} bytes; round 0 only warms up")
        for number in range(given.rounds + 1):
            for strategy, seen in speeds.items():
                with Group(kafka, Path(home), f"{strategy}-{number}", SOURCE) as group:
                    speed, restored = measure(group, strategy, given.records)
                print(f"round {number}, {strategy:6}: {speed:9,.0f} records/s; {restored}", flush=True)
                seen += [speed] if number else []
        if given.delay_seconds:
            with Group(kafka, Path(home), "delay") as group:
                measure_delay(group, given.delay_seconds)
        if given.history_changes:
            with Group(kafka, Path(home), "history") as group:
                measure_history(group, given.history_changes)
    none, window = map(statistics.median, speeds.values())
    shares = [window / none for none, window in zip(*speeds.values(), strict=True)]
    print(f"medians: none {none:,.0f} records/s, window {window:,.0f} records/s")
    print(f"window over none: {statistics.median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})")


if __name__ == "__main__":
    main()
