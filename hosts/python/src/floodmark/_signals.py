"""Keeps a signal's handler from raising inside wasmtime's binding.

Python runs a handler at its next line, which is often the first of a callback from the component. An exception
there leaves ctypes without a return value, and the process crashes.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

Handler = Callable[[int, FrameType | None], object]
SIGNALS = [it for it in signal.Signals if it.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGALRM")]


class HeldSignals:
    """Inside `with`, handlers wait."""

    def __init__(self) -> None:
        self.handlers: dict[int, Handler] = {}
        self.waiting: list[tuple[int, FrameType | None]] = []
        self.is_holding = False

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in SIGNALS:
                if callable(handler := signal.getsignal(number)) and handler != self.receive:
                    self.handlers[number] = handler
                    signal.signal(number, self.receive)
        self.is_holding = True

    def __exit__(self, *_: object) -> None:
        self.is_holding = False
        if threading.current_thread() is threading.main_thread():
            for number, handler in self.handlers.items():
                if signal.getsignal(number) == self.receive:
                    signal.signal(number, handler)
        self.deliver()

    @contextmanager
    def released(self) -> Iterator[None]:
        """A store may wait long, and must be open to Ctrl-C."""
        self.is_holding = False
        try:
            self.deliver()
            yield
        finally:
            self.is_holding = True

    def receive(self, number: int, frame: FrameType | None) -> None:
        self.waiting.append((number, frame))
        if not self.is_holding:
            self.deliver()

    def deliver(self) -> None:
        while self.waiting:
            number, frame = self.waiting.pop(0)
            self.handlers[number](number, frame)
