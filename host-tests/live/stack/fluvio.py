"""A Fluvio cluster: its controller, two SPUs, and its client."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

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
        # A debug build is slow to compile a module.
        environment += [f"FLV_SOCKET_WAIT={DEADLINE_SECONDS}", f"FLV_TOPIC_WAIT={DEADLINE_SECONDS}"]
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
            stored = list((self.home / "meta/SPU").iterdir())
            wait_for("both SPUs", lambda: all("Online" in it.read_text() for it in stored))
            self.push(started.pop_all())
        return self

    def run(self, *arguments: object) -> bytes:
        command = [*self.client, *map(str, arguments)]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, timeout=DEADLINE_SECONDS)
        if done.returncode:
            raise RuntimeError(f"fluvio {arguments[0]} failed: {(done.stdout + done.stderr).decode()[-2000:]}")
        return done.stdout

    def produce(self, topic: str, records: list[Record], *flags: str) -> None:
        """From a file the client sends batches, and from its standard input single records."""
        (self.home / "lines").write_bytes(b"".join(b"%s|%s\n" % (it.key, it.value) for it in records))

        def is_taken() -> bool:
            try:
                self.run("produce", topic, "--key-separator", "|", "--file", self.home / "lines", *flags)
            except RuntimeError as error:
                # The controller names a leader before that has compiled the topic's filter.
                if "not the leader" in str(error):
                    return False
                raise
            return True

        wait_for(f"the leader of {topic}", is_taken, pause_seconds=1)

    def partition(self, topic: str) -> Any:
        listed = json.loads(self.run("partition", "list", "-O", "json"))
        return next((it for it in listed if it["name"] == f"{topic}-0"), None)

    def wait_for_replicas(self, topic: str) -> None:
        def are_in_step() -> bool:
            status = (self.partition(topic) or {}).get("status")
            if not status or status["resolution"] != "Online":
                return False
            return [it["leo"] for it in status["replicas"]] == [status["leader"]["leo"]]

        wait_for(f"the replicas of {topic}", are_in_step, pause_seconds=0.5)

    def kill_leader(self, topic: str) -> None:
        """Waits until the follower has every record, and afterwards until it leads."""
        wait_for("the controller to hear of the records", lambda: self.partition(topic)["status"]["leader"]["leo"], 0.5)
        self.wait_for_replicas(topic)
        leader = self.partition(topic)["spec"]["leader"]
        self.spus[leader].kill()
        wait_for("a new leader", lambda: self.partition(topic)["spec"]["leader"] != leader, pause_seconds=0.5)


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
