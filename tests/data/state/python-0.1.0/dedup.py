"""Takes the repeats out of a dump on standard input: python dedup.py STATE < DUMP"""

import secrets
import sqlite3
import sys

from wasmtime.component import Variant

from floodmark import Floodmark, record


def main(state: str) -> None:
    database = sqlite3.connect(state)
    floodmark = Floodmark(database)
    seed = secrets.randbits(64), secrets.randbits(64)
    settings = record(stream="default", strategy=Variant("window"), window=None, seed=seed, options=set())
    dedup = floodmark.call("dedup", "[static]filter.open", settings)
    while lines := sys.stdin.buffer.readlines(1 << 20):
        # One string crosses into WebAssembly in one copy; a list of bytes would go a byte at a time.
        sifted = floodmark.call("dedup", "[method]filter.judge-lines", dedup, b"".join(lines).decode())
        sys.stdout.buffer.write(sifted.passed.encode())
        sys.stdout.buffer.flush()
        # Only after the output: a crash in between then costs repeats, and never a change.
        with database:
            floodmark.call("dedup", "[method]filter.commit", dedup, None)


if __name__ == "__main__":
    main(sys.argv[1])
