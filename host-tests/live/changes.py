"""Records in the form that Debezium gives PostgreSQL's inserts, for tests that need no database."""

from live.stack.kafka import Record

VALUE = (
    '{"before":null,"after":{"id":%(id)d,"region":"eu","amount":%(amount)d,"note":"%(note)s"},'
    '"source":{"version":"3.6.1.Final","connector":"postgresql","name":"shop","ts_ms":%(ms)d,"snapshot":"false",'
    '"db":"shop","sequence":"[null,\\"%(lsn)d\\"]","ts_us":%(ms)d000,"ts_ns":%(ms)d000000,"schema":"public",'
    '"table":"orders","txId":%(id)d,"lsn":%(lsn)d,"xmin":null},"transaction":null,"op":"c","ts_ms":%(ms)d}'
)
HEADERS = (("__debezium.context.connectorName", b"postgresql"),)


def insert(number: int, partitions: int = 3, note: str = "fragile") -> Record:
    ms = 1_700_000_000_000 + number
    value = VALUE % {
        "id": number,
        "amount": number * 7_919 % 100_003,
        "note": note,
        "ms": ms,
        "lsn": 1_000 + 8 * number,
    }
    return Record(number % partitions, b'{"id":%d}' % number, value.encode(), ms, HEADERS)


def inserts(*spans: range, partitions: int = 3) -> list[Record]:
    """Spans that overlap are a replay."""
    return [insert(number, partitions) for span in spans for number in span]
