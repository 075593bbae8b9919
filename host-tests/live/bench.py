"""`make bench-relay`: the relay's speed beside `--strategy none`, and the time that a full window takes to restore."""

import argparse
import re
import statistics
import tempfile
import time
from pathlib import Path

from live.changes import insert
from live.stack.broker import Broker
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


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--records", type=int, default=1_500_000)
    flags.add_argument("--rounds", type=int, default=5)
    given = flags.parse_args()
    speeds: dict[str, list[float]] = {"none": [], "window": []}
    with (
        tempfile.TemporaryDirectory(prefix="floodmark-bench-") as home,
        Broker(Path(home, "broker"), is_tuned_for_start=False) as broker,
    ):
        kafka = Kafka(broker.address)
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
    none, window = map(statistics.median, speeds.values())
    print(f"medians: none {none:,.0f} records/s, window {window:,.0f} records/s, which is {window / none:.0%}")


if __name__ == "__main__":
    main()
