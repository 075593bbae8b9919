"""Where a record sits in a broker's log, by the rules of Venice's `VeniceChangeCoordinate`."""

import enum
import functools
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._abi import BOOL, BYTES, S8, S32, S64, STRING, U8, U64, Mapped, Tuple, Variant, option, record
from ._sandbox import Function, Interface
from ._session import Session
from .errors import TrapError
from .stores import MemoryStore


class End(enum.Enum):
    """A position below, or above, every other."""

    EARLIEST = 1
    LATEST = 2


class PluginPosition(NamedTuple):
    """Bytes that only a Venice plug-in understands."""

    type_id: int
    data: bytes


@dataclass(frozen=True, eq=False)
class Coordinate:
    """It has no `<`, since `compare` is no total order.

    >>> Coordinate("orders_v9", 3, 42).compare(Coordinate("orders_v10", 3, 0))
    -1
    """

    topic: str
    partition: int
    position: int | End | PluginPosition
    sequence_id: int | None = None
    factory: str | None = None
    """The Java class that reads a plug-in's position."""

    def __post_init__(self) -> None:
        created = _call(CREATE, self.topic, self.partition, self.position, self.sequence_id)
        object.__setattr__(self, "sequence_id", created[3])

    @staticmethod
    def decode(text: str) -> "Coordinate":
        """Warns of a text that breaks off after its position, since its sequence id is lost."""
        fields, _version, warning = _call(DECODE, text)
        if warning:
            warnings.warn(warning, stacklevel=2)
        return Coordinate(*fields)

    @staticmethod
    def from_json(json: str) -> "Coordinate":
        return Coordinate.decode(_call(JSON_TO_TEXT, json))

    def encode(self, version: int = 3) -> str:
        return str(_call(ENCODE, self, version))

    def to_json(self, version: int = 3) -> str:
        return str(_call(TEXT_TO_JSON, self.encode(version)))

    def compare(self, other: "Coordinate") -> int:
        """Returns -1, 0 or 1 as this is before, level with or after `other`."""
        return int(_call(COMPARE, self, other))

    @property
    def store_name(self) -> str:
        return str(_call(STORE_NAME, self.topic))

    def stable_hash(self) -> int:
        """Returns 64 bits that equal coordinates share, on every host and in every run."""
        return int(_call(HASH, self))

    def __eq__(self, other: object) -> bool:
        return bool(_call(EQUAL, self, other)) if isinstance(other, Coordinate) else NotImplemented

    def __hash__(self) -> int:
        return self.stable_hash()

    def __str__(self) -> str:
        return str(_call(DISPLAY, self))


def _position_case(position: int | End | PluginPosition) -> tuple[int, object]:
    if isinstance(position, End):
        return position.value, None
    return 3 if isinstance(position, PluginPosition) else 0, position


def _fields(it: Coordinate) -> tuple[object, ...]:
    if not isinstance(it, Coordinate):
        raise TypeError(f"expected a Coordinate, and got {type(it).__name__}")
    return it.topic, it.partition, it.position, it.sequence_id, it.factory


POSITION = Mapped(
    Variant(S64, None, None, record(PluginPosition, S32, BYTES)),
    lambda case: End(case[0]) if case[1] is None else case[1],
    _position_case,
)
COORDINATE = Mapped(Tuple(STRING, S32, POSITION, option(S64), option(STRING)), lower=_fields)

_coordinates = Interface("coordinates")
CREATE = _coordinates.fallible("create", STRING, S32, POSITION, option(S64), gives=COORDINATE)
COMPARE = _coordinates.fallible("compare", COORDINATE, COORDINATE, gives=S8)
EQUAL = _coordinates.fallible("equal", COORDINATE, COORDINATE, gives=BOOL)
HASH = _coordinates.fallible("hash", COORDINATE, gives=U64)
STORE_NAME = _coordinates.plain("store-name", STRING, gives=STRING)
DISPLAY = _coordinates.fallible("display", COORDINATE, gives=STRING)
ENCODE = _coordinates.fallible("encode", COORDINATE, U8, gives=STRING)
DECODE = _coordinates.fallible("decode", STRING, gives=Tuple(COORDINATE, U8, option(STRING)))
TEXT_TO_JSON = _coordinates.fallible("text-to-json", STRING, gives=STRING)
JSON_TO_TEXT = _coordinates.fallible("json-to-text", STRING, gives=STRING)


@functools.cache
def _session() -> Session:
    return Session(MemoryStore())


def _call(function: Function, *arguments: object) -> Any:
    try:
        return _session().call(function, *arguments)
    except TrapError:
        _session.cache_clear()
        raise
