"""A recording of real Avro output, through a real broker. The schema registry is a stand-in."""

import json
import lzma
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from live.stack.kafka import Kafka, Record, by_partition
from live.stack.process import HOST, ROOT
from live.stack.relay import Group

RECORDING = ROOT / "tests/data/captures/avro/pg-avro"


class Registry(BaseHTTPRequestHandler):
    is_up = False

    def do_GET(self) -> None:
        schema = RECORDING.with_suffix(".schemas") / f"{self.path.partition('?')[0].rpartition('/')[2]}.avsc"
        body = json.dumps({"schema": schema.read_text()}).encode()
        self.send_response(200 if self.is_up else 503)
        self.end_headers()
        self.wfile.write(body if self.is_up else b"")


@pytest.fixture
def registry() -> Iterator[str]:
    with HTTPServer((HOST, 0), Registry) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://{HOST}:{server.server_port}"
        server.shutdown()


def recording() -> Iterator[tuple[str, Record, bool]]:
    """Gives each record with its topic, and whether it is a repeat."""

    def raw(text: str | None) -> bytes | None:
        return None if text is None else text.encode("latin-1")

    repeats = set(map(int, RECORDING.with_suffix(".repeats").read_text().split()))
    with lzma.open(RECORDING.with_suffix(".jsonl.xz")) as lines:
        for number, line in enumerate(lines, 1):
            it = json.loads(line.decode("latin-1"))
            headers = tuple(zip(it["headers"][::2], map(raw, it["headers"][1::2]), strict=True))
            yield (
                it["topic"],
                Record(it["partition"], raw(it["key"]), raw(it["payload"]), it["ts"], headers),
                number in repeats,
            )


def test_avro_comes_out_exact_once_its_registry_is_up(group: Group, kafka: Kafka, registry: str) -> None:
    lines = list(recording())
    topics = sorted({topic for topic, _, _ in lines})
    for topic in topics:
        kafka.create(topic, 3)
        kafka.write(topic, [record for name, record, _ in lines if name == topic])

    relay = group.start("--schemas", registry, "--create-topics", source=",".join(topics), to="{topic}.clean")
    relay.fails(registry)
    assert not any(kafka.read(f"{topic}.clean") for topic in topics)

    Registry.is_up = True
    relay.start()
    for topic in topics:
        group.catch_up(relay, topic)
        changes = [record for name, record, is_repeat in lines if name == topic and not is_repeat]
        assert kafka.read(f"{topic}.clean") == by_partition(changes)
