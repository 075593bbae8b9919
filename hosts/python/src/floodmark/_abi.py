"""The component model's canonical ABI, for the types that floodmark's WIT uses.

wasmtime's own binding for components copies a list of bytes one at a time, which is ten times slower than the rules.
"""

import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

SLOT_BYTES = 8
MAX_SLOTS = 16
WORD = struct.Struct("<I")
SPAN = struct.Struct("<II")


class Block(NamedTuple):
    """Bytes that the component must be given memory for, and the place that awaits their address."""

    data: bytes | bytearray
    align: int
    referrer: bytearray
    at: int


class Type(ABC):
    """A value has two layouts: packed in memory, or flat, with a slot for each number of a call."""

    size: int
    align: int
    slots: int

    @abstractmethod
    def put(self, value: Any, into: bytearray, at: int, is_flat: bool, blocks: list[Block]) -> None: ...

    @abstractmethod
    def load(self, memory: memoryview, at: int) -> Any: ...


def aligned(at: int, align: int) -> int:
    return -(-at // align) * align


class Scalar(Type):
    def __init__(self, code: str) -> None:
        self.form = struct.Struct("<" + code)
        self.size = self.align = self.form.size
        self.slots = 1

    def put(self, value: Any, into: bytearray, at: int, is_flat: bool, blocks: list[Block]) -> None:
        try:
            self.form.pack_into(into, at, value)
        except struct.error:
            sign = "a signed" if self.form.format.islower() else "an unsigned"
            raise ValueError(f"{value!r:.100} is not {sign} integer of {8 * self.size} bits") from None

    def load(self, memory: memoryview, at: int) -> Any:
        return self.form.unpack_from(memory, at)[0]


BOOL, S8, U8, S32, U32, S64, U64 = map(Scalar, "?bBiIqQ")


class Span(Type):
    """An address and a length."""

    size, align, slots = 8, 4, 2

    @staticmethod
    def refer(block: Block, length: int, is_flat: bool, blocks: list[Block]) -> None:
        blocks.append(block)
        WORD.pack_into(block.referrer, block.at + (SLOT_BYTES if is_flat else WORD.size), length)

    def load(self, memory: memoryview, at: int) -> Any:
        return self.load_span(memory, *SPAN.unpack_from(memory, at))

    @abstractmethod
    def load_span(self, memory: memoryview, start: int, length: int) -> Any: ...


class Raw(Span):
    """A list of numbers, as the bytes that it has in memory."""

    def __init__(self, width: int) -> None:
        self.width = width

    def put(self, value: Any, into: bytearray, at: int, is_flat: bool, blocks: list[Block]) -> None:
        data = as_bytes(value)
        self.refer(Block(data, self.width, into, at), len(data) // self.width, is_flat, blocks)

    def load_span(self, memory: memoryview, start: int, length: int) -> Any:
        return bytes(memory[start : start + length * self.width])


def as_bytes(value: Any) -> bytes:
    if type(value) is bytes:
        return value
    try:
        return bytes(memoryview(value))
    except TypeError:
        raise TypeError(f"expected bytes, and got {type(value).__name__}") from None


def as_utf8(value: Any) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"expected str, and got {type(value).__name__}")
    return value.encode()


class List(Span):
    def __init__(self, item: Type) -> None:
        self.item = item

    def put(self, value: Any, into: bytearray, at: int, is_flat: bool, blocks: list[Block]) -> None:
        if isinstance(value, str | bytes):
            raise TypeError(f"expected a list, and got {value!r:.100}")
        items, size = list(value), self.item.size
        data = bytearray(len(items) * size)
        self.refer(Block(data, self.item.align, into, at), len(items), is_flat, blocks)
        for number, item in enumerate(items):
            self.item.put(item, data, number * size, False, blocks)

    def load_span(self, memory: memoryview, start: int, length: int) -> Any:
        size = self.item.size
        return [self.item.load(memory, at) for at in range(start, start + length * size, size)]


class Tuple(Type):
    """A record has the same layout."""

    def __init__(self, *fields: Type) -> None:
        self.packed: list[tuple[Type, int]] = []
        self.flat: list[tuple[Type, int]] = []
        self.size, self.align, self.slots = 0, max((field.align for field in fields), default=1), 0
        for field in fields:
            start = aligned(self.size, field.align)
            self.packed.append((field, start))
            self.flat.append((field, self.slots * SLOT_BYTES))
            self.size, self.slots = start + field.size, self.slots + field.slots
        self.size = aligned(self.size, self.align)

    def put(self, value: Any, into: bytearray, at: int, is_flat: bool, blocks: list[Block]) -> None:
        for (field, start), part in zip(self.flat if is_flat else self.packed, value, strict=True):
            field.put(part, into, at + start, is_flat, blocks)

    def load(self, memory: memoryview, at: int) -> Any:
        return tuple([field.load(memory, at + start) for field, start in self.packed])


class Variant(Type):
    """Its value is a case's number and that case's payload. There are at most 256 cases."""

    def __init__(self, *cases: Type | None) -> None:
        self.cases, payloads = cases, [case for case in cases if case]
        self.align = max((it.align for it in payloads), default=1)
        self.size = aligned(self.align + max((it.size for it in payloads), default=0), self.align)
        self.slots = 1 + max((it.slots for it in payloads), default=0)

    def put(self, value: Any, into: bytearray, at: int, is_flat: bool, blocks: list[Block]) -> None:
        into[at], payload = value
        if case := self.cases[into[at]]:
            case.put(payload, into, at + (SLOT_BYTES if is_flat else self.align), is_flat, blocks)

    def load(self, memory: memoryview, at: int) -> Any:
        case = self.cases[memory[at]]
        return memory[at], case and case.load(memory, at + self.align)


def same(value: Any) -> Any:
    return value


class Mapped(Type):
    """A type whose values have a form of their own in Python."""

    def __init__(self, inner: Type, lift: Callable[[Any], Any] = same, lower: Callable[[Any], Any] = same) -> None:
        self.inner, self.lift, self.lower = inner, lift, lower
        self.size, self.align, self.slots = inner.size, inner.align, inner.slots

    def put(self, value: Any, into: bytearray, at: int, is_flat: bool, blocks: list[Block]) -> None:
        self.inner.put(self.lower(value), into, at, is_flat, blocks)

    def load(self, memory: memoryview, at: int) -> Any:
        return self.lift(self.inner.load(memory, at))


BYTES = Raw(1)
STRING = Mapped(BYTES, bytes.decode, as_utf8)


def option(some: Type) -> Type:
    return Mapped(Variant(None, some), lambda case: case[1], lambda value: (value is not None, value))


def record(make: Callable[..., Any], *fields: Type) -> Type:
    """`make` takes the fields in their order."""
    return Mapped(Tuple(*fields), lambda parts: make(*parts))


def enum(cases: Iterable[Any]) -> Type:
    listed: Sequence[Any] = list(cases)
    return Mapped(U8, listed.__getitem__, listed.index)
