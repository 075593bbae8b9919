"""What a broker delivers, and how it crosses into the component."""

import array
import itertools
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from . import _abi as abi
from .errors import InvalidError

WORDS_PER_RECORD = 13
NO_NUMBER, NO_PARTITION = -(2**63), 2**32 - 1
# A piece is copied again for each schema that it needs, and twice it must fit the component's memory.
MAX_PIECE_RECORDS, MAX_PIECE_BYTES = 1_024, 64 << 20


class Record(NamedTuple):
    """Give a record its real partition and offset, or none: they are how a reread is known."""

    value: bytes | None
    """`None` for a tombstone."""
    key: bytes | None = None
    topic: str = ""
    partition: int | None = None
    offset: int | None = None
    timestamp_ms: int | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()


def as_record(record: Record | bytes) -> Record:
    if isinstance(record, Record):
        return record
    if isinstance(record, bytes | bytearray | memoryview):
        return Record(record)
    raise TypeError(f"expected a Record or bytes, and got {type(record).__name__}")


def _in_order_of_wit(given: Record | bytes) -> tuple[object, ...]:
    it = as_record(given)
    return it.topic, it.partition, it.offset, it.timestamp_ms, it.key, it.value, it.headers or ()


_MAYBE_BYTES, _MAYBE_S64 = abi.option(abi.BYTES), abi.option(abi.S64)
_HEADERS = abi.List(abi.Tuple(abi.STRING, _MAYBE_BYTES))
BROKER_RECORD = abi.Mapped(
    abi.Tuple(abi.STRING, abi.option(abi.U32), _MAYBE_S64, _MAYBE_S64, _MAYBE_BYTES, _MAYBE_BYTES, _HEADERS),
    lower=_in_order_of_wit,
)


def listed(records: Iterable[Any]) -> Sequence[Any]:
    if isinstance(records, str | bytes | bytearray | Record):
        raise InvalidError(f"expected a list of records, and got one {type(records).__name__}")
    return records if isinstance(records, list) else list(records)


def check(records: Sequence[Record | bytes], first: int = 0) -> None:
    """Names the first record that the component cannot be given."""
    for number, record in enumerate(records, first):
        try:
            BROKER_RECORD.put(record, bytearray(BROKER_RECORD.size), 0, False, [])
        except (TypeError, ValueError) as cause:
            raise InvalidError(f"record {number}: {cause}") from None


class Packed(NamedTuple):
    """The arguments of `judge-packed`."""

    data: bytes
    words: bytes


def pack(records: Sequence[Record | bytes]) -> Iterator[Packed]:
    for first in range(0, len(records), MAX_PIECE_RECORDS):
        some = records[first : first + MAX_PIECE_RECORDS]
        try:
            yield from _pack_piece(some)
        except (TypeError, ValueError, OverflowError):
            check(some, first)
            raise


def _pack_piece(records: Sequence[Any]) -> Iterator[Packed]:
    """Works on whole columns, since a loop over the records in Python would cost more than the rules do."""
    kinds, piece = set(map(type, records)), _Piece(len(records))
    if kinds == {bytes}:
        piece.add_bytes(4, records)
    else:
        values, keys, topics, partitions, offsets, times, headers = zip(
            *(records if kinds == {Record} else map(as_record, records)), strict=True
        )
        piece.add_runs(0, topics, abi.as_utf8)
        piece.add_bytes(2, keys)
        piece.add_bytes(4, values)
        piece.add_runs(6, headers, _pack_headers)
        piece.add_numbers(8, "q", offsets, NO_NUMBER)
        piece.add_numbers(10, "q", times, NO_NUMBER)
        piece.add_numbers(12, "I", partitions, NO_PARTITION)
    if piece.size > MAX_PIECE_BYTES and len(records) > 1:
        yield from _pack_piece(records[: len(records) // 2])
        yield from _pack_piece(records[len(records) // 2 :])
    else:
        yield Packed(b"".join(piece.parts), piece.words.tobytes())


def _pack_headers(headers: Any) -> bytes:
    parts = [part for name, value in headers or () for part in (abi.as_utf8(name), _or_empty(value))]
    return b"".join([abi.WORD.pack(len(part)) + part for part in parts])


def _or_empty(value: Any) -> bytes:
    return b"" if value is None else abi.as_bytes(value)


class _Piece:
    _BLANK = array.array("I", struct.pack("<8I2qI", *[0] * 8, NO_NUMBER, NO_NUMBER, NO_PARTITION))

    def __init__(self, count: int) -> None:
        self.words, self.parts, self.size = self._BLANK * count, list[bytes](), 0

    def add_bytes(self, word: int, column: Sequence[Any]) -> None:
        if set(map(type, column)) != {bytes}:
            column = list(map(_or_empty, column))
        lengths = list(map(len, column))
        *starts, self.size = itertools.accumulate(lengths, initial=self.size)
        self.parts += column
        self.set_span(word, starts, lengths)

    def add_runs(self, word: int, column: Sequence[Any], encode: Any) -> None:
        """Neighbours mostly have the same topic and headers, and then share their bytes."""
        starts, lengths = list[int](), list[int]()
        for value, run in itertools.groupby(column):
            part, count = encode(value), len(list(run))
            starts += [self.size] * count
            lengths += [len(part)] * count
            self.parts.append(part)
            self.size += len(part)
        self.set_span(word, starts, lengths)

    def set_span(self, word: int, starts: list[int], lengths: list[int]) -> None:
        # A larger piece is split before it is used.
        if self.size < 2**32 or len(starts) == 1:
            self.words[word::WORDS_PER_RECORD] = array.array("I", starts)
            self.words[word + 1 :: WORDS_PER_RECORD] = array.array("I", lengths)

    def add_numbers(self, word: int, code: str, column: Sequence[Any], none: int) -> None:
        numbers = array.array(code, [none if it is None else it for it in column])
        halves, width = array.array("I", numbers.tobytes()), numbers.itemsize // 4
        for half in range(width):
            self.words[word + half :: WORDS_PER_RECORD] = halves[half::width]


assert sys.byteorder == "little", "the index is packed in this machine's byte order"
