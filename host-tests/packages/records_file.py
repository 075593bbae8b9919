"""Turns `kcat -J` into the lines that the drivers load."""

import base64
import json


def spell(data: str | None) -> str:
    return "-" if data is None else base64.b64encode(data.encode(errors="surrogateescape")).decode()


def of_kcat(line: bytes) -> str:
    # kcat prints bytes that are not UTF-8 as they are.
    record = json.loads(line.decode(errors="surrogateescape"), strict=False)
    headers = [spell(part) if place % 2 else part for place, part in enumerate(record.get("headers", []))]
    place = [record[name] for name in ("topic", "partition", "offset", "ts")]
    return "\t".join(map(str, [*place, spell(record["key"]), spell(record["payload"]), *headers])) + "\n"


def of_value(line: bytes) -> str:
    return f"\t\t\t\t-\t{base64.b64encode(line.rstrip()).decode()}\n"
