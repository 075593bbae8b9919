"""Drives the installed Python package, as driver.mjs and Driver.java do theirs. README.md has the commands."""

import base64
import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

BATCH, PIECE_BYTES, WARM_UP = 1_000, 65_521, 100_000


def load(path: str) -> list[Any]:
    from floodmark import Record

    def data(text: str) -> bytes | None:
        return None if text == "-" else base64.b64decode(text)

    def record(line: str) -> Record:
        topic, *rest = line.rstrip("\n").split("\t")
        partition, offset, timestamp_ms = (int(it) if it else None for it in rest[:3])
        headers = list(zip(rest[5::2], map(data, rest[6::2]), strict=True))
        return Record(data(rest[4]), data(rest[3]), topic, partition, offset, timestamp_ms, headers)

    with open(path, encoding="utf-8") as lines:
        return list(map(record, lines))


def open_filter(state: str, named: tuple[str, ...], schemas: str | None = None) -> Any:
    import floodmark

    def texts(name: str, _subject: str | None) -> list[str]:
        return [file.read_text() for file in Path(schemas or "").glob(f"{name}.*")]

    options: Any = {name.replace("-", "_"): value for name, value in (it.split("=", 1) for it in named)}
    return floodmark.Filter(state, **options | ({"schemas": texts} if schemas else {}))


def batches(records: list[Any]) -> list[list[Any]]:
    return [records[first : first + BATCH] for first in range(0, len(records), BATCH)]


def judge_records(path: str, state: str, schemas: str, *named: str) -> None:
    records = load(path)
    for half in records[: len(records) // 2], records[len(records) // 2 :]:
        with open_filter(state, named, schemas) as dedup:
            for batch in batches(half):
                with dedup.transaction():
                    print(*(verdict.reason for verdict in dedup.judge(batch)), sep="\n")


def sift_dump(path: str, state: str, schemas: str, *named: str) -> None:
    with open(path, "rb") as dump, open_filter(state, named, schemas) as dedup:
        for piece in [*iter(lambda: dump.read(PIECE_BYTES), b""), b""]:
            with dedup.transaction():
                sys.stdout.buffer.write(dedup.sift(piece, is_last=not piece).passed)


def measure(records: list[Any], start: Callable[[str], Callable[[list[Any]], list[Any]]]) -> None:
    for _ in map(start(".warm"), batches(records[:WARM_UP])):
        pass
    work, passing = batches(records), start("")
    # The collector's work on the loaded records belongs to the loading.
    gc.collect()
    cpu, wall = time.process_time(), time.perf_counter()
    passed = sum(len(passing(batch)) for batch in work)
    print(passed, time.process_time() - cpu, time.perf_counter() - wall)


def time_floodmark(path: str, state: str, *named: str) -> None:
    def start(suffix: str) -> Callable[[list[Any]], list[Any]]:
        dedup = open_filter(state + suffix, named)

        def passing(batch: list[Any]) -> Any:
            with dedup.transaction():
                return dedup.passing(batch)

        return passing

    measure(load(path), start)


def time_plain(path: str) -> None:
    from orjson import dumps, loads

    def start(_: str) -> Callable[[list[Any]], list[Any]]:
        seen: set[tuple[int, str, int]] = set()

        def passing(batch: list[Any]) -> list[Any]:
            passed = []
            for record in batch:
                value = loads(record.value)
                change = value["source"]["lsn"], value["op"], hash(dumps((value["before"], value["after"])))
                if change not in seen:
                    seen.add(change)
                    passed.append(record)
            return passed

        return passing

    measure(load(path), start)


def time_opening(state: str, *named: str) -> None:
    start = time.perf_counter()
    with open_filter(state, named):
        print(time.perf_counter() - start)


COMMANDS: dict[str, Callable[..., None]] = {
    "records": judge_records,
    "dump": sift_dump,
    "time": time_floodmark,
    "plain": time_plain,
    "open": time_opening,
}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
