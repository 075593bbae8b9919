"""A `confluent-kafka` consumer that gives only the records that pass, and commits in the right order."""

import itertools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self, Unpack

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from ._session import State, open_store
from .dedup import DEFAULT_WINDOW, Filter, Options
from .errors import ClosedError, InvalidError, ReplacedError
from .records import Record
from .stores import Store

log = logging.getLogger("floodmark")

Place = tuple[str, int]
"""A topic and a partition."""

# The client recovers from these by itself, and skips no record for them.
PASSING_ERRORS = {KafkaError._MAX_POLL_EXCEEDED, KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._TRANSPORT}


class Consumer:
    """Each partition has a state of its own, which follows it to any consumer that shares the database."""

    def __init__(
        self, settings: Mapping[str, Any], topics: Sequence[str], state: State, **options: Unpack[Options]
    ) -> None:
        if str(settings.get("enable.auto.commit", False)).lower() not in ("false", "f", "0"):
            raise InvalidError("enable.auto.commit would commit offsets ahead of the output; leave it out")
        if not settings.get("group.id"):
            raise InvalidError("the settings need a group.id")
        self._options, self._stream = options, options.get("stream", settings["group.id"])
        if isinstance(state, str | os.PathLike):
            # No other consumer can use the file. One may have written older records since it was last committed.
            options.setdefault("broker_replays", True)
        self._filters: dict[Place, Filter] = {}
        self._is_closed = False
        with ExitStack() as on_close:
            self._store = open_store(state, on_close)
            on_close.callback(self._close_filters)
            own = {"auto.offset.reset": "earliest", **settings, "enable.auto.commit": False}
            self.client = confluent_kafka.Consumer(own)
            """For lag, metadata and pausing. Do not poll or commit through it."""
            on_close.callback(self.client.close)
            rebalanced = self._close_filters
            topics = [topics] if isinstance(topics, str) else list(topics)
            self.client.subscribe(topics, on_assign=rebalanced, on_revoke=rebalanced, on_lost=rebalanced)
            self._on_close = on_close.pop_all()

    @contextmanager
    def batch(self, size: int = 1_000, timeout_seconds: float = 1.0) -> Iterator[list[Message]]:
        """Gives the messages that pass. Write them inside the `with`; its end commits the state, then the offsets.

        After an exception nothing is committed, and the next batch has the same records again.
        """
        if self._is_closed:
            raise ClosedError("it has been closed")
        with self._closing_on_failure():
            polled = self.client.consume(size, timeout_seconds)
            # A rebalance can come in the middle of a poll.
            owned = self._owned()
            messages = [it for it in polled if not it.error() and _place(it) in owned]
            by_place = _by_place(messages)
        try:
            _check_errors(polled)
            self._open_filters(by_place, len(owned))
            yield self._passing(messages, by_place)
            try:
                self._commit_state(by_place)
            except ReplacedError as cause:
                log.warning("%s", cause)
                return self._go_back(by_place)
        except BaseException:
            self._go_back(by_place)
            raise
        self._commit_offsets(by_place)

    def _open_filters(self, by_place: Mapping[Place, list[Record]], owned: int) -> None:
        for (topic, partition), records in by_place.items():
            if (topic, partition) in self._filters:
                continue
            options = self._options.copy()
            options["stream"], options["truncates_by_partition"] = f"{self._stream}/{topic}/{partition}", True
            options["window"] = max(options.get("window", DEFAULT_WINDOW) // owned, 1)
            dedup = Filter(_Joined(self._store), **options)
            last = next((it.last_offset for it in dedup.status()), None)
            if last is not None and (records[0].offset or 0) > last + 1:
                # A consumer with a state of its own may have had the partition in between.
                dedup.close()
                options["gaps_hide_records"] = True
                dedup = Filter(_Joined(self._store), **options)
            self._filters[topic, partition] = dedup
            self._store.commit()

    def _passing(self, messages: list[Message], by_place: Mapping[Place, list[Record]]) -> list[Message]:
        verdicts = {place: iter(self._filters[place].judge(records)) for place, records in by_place.items()}
        for place in by_place:
            for notice in self._filters[place].take_notices():
                log.warning("%s", notice.message)
        return [it for it in messages if next(verdicts[_place(it)]).passes]

    def _commit_state(self, by_place: Mapping[Place, list[Record]]) -> None:
        for place in sorted(by_place):
            self._filters[place].commit()
        self._store.commit()

    def _commit_offsets(self, by_place: Mapping[Place, list[Record]]) -> None:
        ends = [TopicPartition(*place, (records[-1].offset or 0) + 1) for place, records in by_place.items()]
        try:
            if ends:
                self.client.commit(offsets=ends, asynchronous=False)
        except KafkaException as cause:
            # The state knows these records at their offsets when they are read again.
            log.warning("the offsets were not committed: %s", cause)

    def _go_back(self, by_place: Mapping[Place, list[Record]]) -> None:
        with self._closing_on_failure():
            self._close_filters()
            with suppress(Exception):
                self._store.rollback()
            for place in self._owned().intersection(by_place):
                self.client.seek(TopicPartition(*place, by_place[place][0].offset or 0))

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """For steps after whose failure the next poll would skip records."""
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _owned(self) -> set[Place]:
        return {(it.topic, it.partition) for it in self.client.assignment()}

    def _close_filters(self, *_: object) -> None:
        """They open again as they are needed, each with its share of the window."""
        while self._filters:
            self._filters.popitem()[1].close()

    def close(self) -> None:
        self._is_closed = True
        self._on_close.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def record_of(message: Message) -> Record:
    kind, time_ms = message.timestamp()
    time = None if kind == confluent_kafka.TIMESTAMP_NOT_AVAILABLE else time_ms
    headers: Any = message.headers() or ()
    return Record(message.value(), message.key(), *_place(message), message.offset(), time, headers)


def _place(message: Message) -> Place:
    return message.topic() or "", message.partition() or 0


def _by_place(messages: list[Message]) -> dict[Place, list[Record]]:
    by_place: dict[Place, list[Record]] = {}
    for place, run in itertools.groupby(messages, _place):
        by_place.setdefault(place, []).extend(map(record_of, run))
    return by_place


def _check_errors(polled: list[Message]) -> None:
    for error in filter(None, map(Message.error, polled)):
        if error.code() in PASSING_ERRORS:
            log.warning("%s", error.str())
        elif error.code() != KafkaError._PARTITION_EOF:
            raise KafkaException(error)


class _Joined(Store):
    """Leaves the commit to the consumer, so that all its partitions share one transaction."""

    def __init__(self, store: Store) -> None:
        self._store, self.default_history = store, store.default_history

    def get(self, keys: Sequence[bytes]) -> Sequence[bytes | None]:
        return self._store.get(keys)

    def scan(self, prefix: bytes, start: bytes, limit: int) -> Sequence[tuple[bytes, bytes]]:
        return self._store.scan(prefix, start, limit)

    def write(self, batch: Sequence[tuple[bytes, bytes | None]]) -> None:
        self._store.write(batch)

    def claim(self, name: str, writer: str) -> None:
        self._store.claim(name, writer)

    def is_claimed_by(self, name: str, writer: str) -> bool:
        return self._store.is_claimed_by(name, writer)
