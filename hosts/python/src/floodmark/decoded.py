"""Changes that you have decoded yourself, from a source that is not Debezium."""

from typing import Literal, NamedTuple

from .records import Record


class Position(NamedTuple):
    """A place in a database's log."""

    commit: int = 0
    """Orders transactions as they are delivered. 0 if `address` does that, or nothing does."""
    address: int = 0
    tie: int = 0
    """Tells apart positions that share an address. It gives no order."""


class Decoded(NamedTuple):
    record: Record
    """Where it was delivered, and its key. The value and headers are not read."""
    source: str
    position: Position
    operation: Literal["write", "delete", "truncate"]
    content: bytes
    """Bytes that are the same in a copy, and differ between two changes wherever they can."""
