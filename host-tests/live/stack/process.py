"""A child process with a log, and waiting for things to happen."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self, TypeVar

HOST = "127.0.0.1"
ROOT = Path(__file__).parents[3]
DEADLINE_SECONDS = 180

T = TypeVar("T")


def wait_for(what: str, look: Callable[[], T | None], pause_seconds: float = 0.05) -> T:
    """Returns the first answer of `look` that is true."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause_seconds)
    return found


# Below the ports that clients are given, so that none takes a server's port while it restarts.
_ports = iter(random.sample(range(20_000, 32_000), 1_000))


def free_port() -> int:
    for port in _ports:
        try:
            socket.create_server((HOST, port)).close()
        except OSError:
            continue
        return port
    raise OSError("no free port")


def write_properties(path: Path, settings: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return path


def jars(name: str) -> Path:
    return Path(os.environ["FLOODMARK_CACHE"]) / "jars" / name


def java(main_class: str, *arguments: object, is_tuned_for_start: bool = True) -> list[object]:
    tuning = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"] if is_tuned_for_start else []
    return ["java", "-Xms128m", "-Xmx512m", *tuning, "-cp", jars("kafka") / "*", main_class, *arguments]


def run(command: Sequence[object], home: Path, user: str | None = None) -> None:
    done = subprocess.run(list(map(str, command)), cwd=home, user=user, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-4000:]}")


class Process:
    """It can be started again and again, with a new log each time. `with` starts it, and kills it at the end."""

    def __init__(self, home: Path, command: Sequence[object], ready: str = "", user: str | None = None) -> None:
        self.home, self.command, self.ready, self.user = home, list(map(str, command)), ready, user
        self.starts = 0
        self.child: subprocess.Popen[bytes]

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> Self:
        self.starts += 1
        with self.log_path.open("wb") as log:
            self.child = subprocess.Popen(self.command, cwd=self.home, user=self.user, stdout=log, stderr=log)
        return self.says(self.ready)

    @property
    def log_path(self) -> Path:
        return self.home / f"{self.starts}.log"

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def check_is_running(self) -> None:
        if self.child.poll() is not None:
            raise RuntimeError(f"{self.log_path} ends with status {self.child.returncode}:\n{self.log[-4000:]}")

    def says(self, text: str) -> Self:
        def has_said() -> bool:
            has_ended = self.child.poll() is not None
            if text in self.log:
                return True
            if has_ended:
                self.check_is_running()
            return False

        try:
            wait_for(f"{text!r} in {self.log_path}", has_said)
        except TimeoutError as error:
            error.add_note(self.log[-4000:])
            raise
        return self

    def exit_status(self) -> int:
        return self.child.wait(DEADLINE_SECONDS)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.child.send_signal(how)
        return self.exit_status()

    def kill(self) -> None:
        if hasattr(self, "child"):
            self.stop(signal.SIGKILL)
