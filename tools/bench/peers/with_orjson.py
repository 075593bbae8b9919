"""A peer: Python with orjson and a set. Usage: with_orjson.py FORM FILE"""

import sys

import orjson


def main(form: str, path: str) -> None:
    seen: set[tuple[int, str, int]] = set()
    with open(path, "rb", buffering=1 << 20) as lines, open(sys.stdout.fileno(), "wb", buffering=1 << 20) as output:
        for line in lines:
            value = orjson.loads(line)
            if form == "kcat":
                value = orjson.loads(value["payload"])
            elif form == "schema":
                value = value["payload"]
            change = value["source"]["lsn"], value["op"], hash(orjson.dumps((value["before"], value["after"])))
            if change not in seen:
                seen.add(change)
                output.write(line)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2])
