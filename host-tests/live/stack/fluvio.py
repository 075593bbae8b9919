"""A Fluvio cluster: its controller, two SPUs, and its client."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from live.stack.kafka import Record
from live.stack.process import DEADLINE_SECONDS, HOST, ROOT, Process, free_port, wait_for

SPU_IDS = (5001, 5002)


class Fluvio(ExitStack):
    """`with` starts it."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        programs = Path(os.environ["FLOODMARK_CACHE"]) / "fluvio/target/debug"
        # Each program keeps its profile and its sockets in this directory, and none in the user's.
        environment = ["env", f"HOME={home}", f"FLV_PROFILE_PATH={home}/profile", f"FLUVIO_METRIC_CLIENT={home}/client"]
        self.home, self.client = home, [*environment, str(programs / "fluvio")]
        self.address, private = (f"{HOST}:{free_port()}" for _ in range(2))
        (home / "meta/SPU").mkdir(parents=True)
        run = [programs / "fluvio-run"]
        controller = ["sc", "--local", "meta", "--bind-public", self.address, "--bind-private", private]
        self.controller = Process(home, [*environment, *run, *controller], ready="started successfully")
        self.spus = {}
        for number in SPU_IDS:
            ports, own = (free_port(), free_port()), home / f"spu-{number}"
            own.mkdir()
            (home / f"meta/SPU/spu-{number}.yaml").write_text(registration(number, *ports))
            flags = ["-i", number, "-p", f"{HOST}:{ports[0]}", "-v", f"{HOST}:{ports[1]}", "--sc-addr", private]
            command = [*environment, f"FLUVIO_METRIC_SPU={own}/metrics", *run, "spu", *flags, "--log-base-dir", "logs"]
            self.spus[number] = Process(own, command, ready="started successfully")

    def __enter__(self) -> Self:
        with ExitStack() as started:
            for process in self.controller, *self.spus.values():
                started.enter_context(process)
            self.run("profile", "add", "local", self.address, "local")
            self.push(started.pop_all())
        return self

    def run(self, *arguments: object, given: bytes = b"") -> bytes:
        command = [*self.client, *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, input=given, capture_output=True, timeout=DEADLINE_SECONDS)
        if done.returncode:
            raise RuntimeError(f"fluvio {arguments[0]} failed: {(done.stdout + done.stderr).decode()[-2000:]}")
        return done.stdout

    def produce(self, topic: str, records: list[Record], *flags: str) -> None:
        lines = b"".join(b"%s|%s\n" % (it.key, it.value) for it in records)
        self.run("produce", topic, "--key-separator", "|", *flags, given=lines)

    def leader(self, topic: str, other_than: int | None = None) -> int:
        """Waits until the topic has a leader, and every live replica has all its records."""

        def find() -> int | None:
            listed = json.loads(self.run("partition", "list", "-O", "json"))
            status = next((it["status"] for it in listed if it["name"] == f"{topic}-0"), None)
            if not status or status["resolution"] != "Online" or status["leader"]["spu"] == other_than:
                return None
            followers = [it for it in status["replicas"] if it["spu"] != other_than]
            is_whole = all(it["leo"] == status["leader"]["leo"] for it in followers)
            return int(status["leader"]["spu"]) if is_whole else None

        return wait_for(f"a leader of {topic}", find, pause_seconds=0.5)


def registration(number: int, public_port: int, private_port: int) -> str:
    """This client has no command that registers an SPU. YAML takes JSON."""
    spec = {
        "spuId": number,
        "spuType": "Custom",
        "publicEndpoint": {"port": public_port, "ingress": [{"hostname": HOST}], "encryption": "PLAINTEXT"},
        "privateEndpoint": {"port": private_port, "host": HOST, "encryption": "PLAINTEXT"},
    }
    name = f"spu-{number}"
    stored = {"meta": {"id": name, "revision": 0}, "key": name, "status": {"resolution": "Init"}, "spec": spec}
    return "!1.0.0\n" + "".join(f"{field}: {json.dumps(value)}\n" for field, value in stored.items())
