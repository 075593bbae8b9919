"""`make demo-live`: kills each part of a real pipeline once, and counts what comes out."""

import tempfile
from pathlib import Path

from live.pipeline import pipeline
from live.stack.broker import Cluster
from live.workload import TOPIC, Audit, audit, rows_without_proof

CHANGES_PER_KILL = 5_000


def main() -> None:
    print("Starting Kafka, PostgreSQL, Debezium and two relays, on loopback.", flush=True)
    with (
        tempfile.TemporaryDirectory(prefix="floodmark-demo-") as home,
        Cluster(Path(home, "kafka")) as cluster,
        pipeline(Path(home), cluster) as live,
    ):
        for name, victim in [
            ("Debezium", live.connect),
            ("a relay", live.group.relays[0]),
            ("Kafka", cluster.brokers[0]),
        ]:
            print(f"Making {CHANGES_PER_KILL:,} changes, and killing {name} with SIGKILL.", flush=True)
            live.kill_during(CHANGES_PER_KILL, victim)
        live.drain()
        print(f"\nPostgreSQL committed {live.workload.changes:,} changes.")
        source, output = live.group.kafka.read(TOPIC), live.group.read()
        for name, records in [("Debezium's topic", source), ("The relays' topic", output)]:
            found = audit(live.workload.ledger, records)
            print(f"{name} has {found.repeated:,} repeats, and lacks {found.lost:,} changes.")
        print(f"\n$ floodmark status --brokers {cluster.address} --group {live.group.name}")
        print(live.group.command("status").stdout, end="")
    if audit(live.workload.ledger, output, rows_without_proof(source)) != Audit():
        raise SystemExit("error: the relays' topic differs from what was committed")


if __name__ == "__main__":
    main()
