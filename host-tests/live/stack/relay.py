"""A group of relays on one input topic."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path

from live.stack.kafka import Kafka, Record
from live.stack.process import DEADLINE_SECONDS, HOST, ROOT, Process, wait_for, write_properties

PROGRAM = ROOT / os.environ.get("FLOODMARK_PROGRAM", "dist/floodmark")
BROKEN_PROGRAM = ROOT / "target/live/floodmark-broken"

# A dead relay's partitions and its transaction are given up after seconds.
HASTE = {"session.timeout.ms": 4_000, "heartbeat.interval.ms": 300, "transaction.timeout.ms": 5_000}


class Relay(Process):
    def get(self, path: str) -> tuple[int, str]:
        self.says("/metrics\n")
        connection = HTTPConnection(re.findall(r"http://(\S+)/metrics", self.log)[0], timeout=DEADLINE_SECONDS)
        connection.request("GET", path)
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    def metrics(self) -> dict[str, float]:
        samples = (line.split() for line in self.get("/metrics")[1].splitlines() if not line.startswith("#"))
        return {name.removeprefix("floodmark_"): float(value) for name, value in samples}

    def records(self) -> int:
        """Returns how many it has committed."""
        self.check_is_running()
        return sum(int(count) for name, count in self.metrics().items() if name.startswith("records_total"))

    def becomes_ready(self) -> None:
        wait_for(f"{self.log_path} to be ready", lambda: self.get("/ready") == (200, "ok\n"))

    def fails(self, *texts: str) -> None:
        assert self.exit_status() == 1, self.log
        assert all(text in self.log.partition("error: ")[2] for text in texts), self.log


class Group(ExitStack):
    """`with` kills its relays at the end."""

    def __init__(self, kafka: Kafka, home: Path, name: str, source: str | None = None) -> None:
        super().__init__()
        self.kafka, self.home, self.name, self.program = kafka, home, name, PROGRAM
        self.source = source or name
        self.output, self.state = f"{self.source}.{name}-out", f"floodmark-{name}-state"
        self.history = f"{self.state}-history"
        self.relays: list[Relay] = []
        # Where its relays connect, and with which client settings.
        self.brokers, self.settings = kafka.address, dict[str, object](HASTE)

    def create_topics(self, partitions: int = 3) -> None:
        self.kafka.create(self.source, partitions)
        self.kafka.create(self.output, partitions)

    def start(self, *flags: object, settings: Mapping[str, object] | None = None, **changed: str) -> Relay:
        """`changed` gives other values to --brokers, --from (as `source`) and --to."""
        home = self.home / f"{self.name}-{len(self.relays)}"
        home.mkdir()
        config = write_properties(
            home / "client.properties", {**self.settings, "client.id": home.name, **(settings or {})}
        )
        given = {"brokers": self.brokers, "source": self.source, "to": self.output, **changed}
        route = ["--brokers", given["brokers"], "--from", given["source"], "--to", given["to"], "--group", self.name]
        relay = Relay(home, [self.program, "relay", *route, "--config", config, "--metrics", f"{HOST}:0", *flags])
        self.relays.append(self.enter_context(relay))
        return relay

    def write(self, records: list[Record]) -> None:
        self.kafka.write(self.source, records)

    def catch_up(self, relay: Relay, source: str | None = None) -> None:
        def has_read() -> bool:
            relay.check_is_running()
            return self.kafka.has_read(self.name, source or self.source)

        wait_for(f"{relay.log_path} to catch up", has_read)

    def relay_all(self, *flags: object) -> Relay:
        """Runs a relay until it has read the input, and stops it."""
        relay = self.start(*flags).says("relaying")
        self.catch_up(relay)
        assert relay.stop() == 0, relay.log
        return relay

    def read(self) -> list[Record]:
        return self.kafka.read(self.output)

    def command(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """Runs `status`, `reset` or `cutover` on the group."""
        config = write_properties(
            self.home / "command.properties", {**self.settings, "bootstrap.servers": self.brokers}
        )
        command = [str(self.program), *arguments, "-F", str(config), "--group", self.name]
        return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_SECONDS)
