"""The delay that a relay adds: how much later a consumer gets each record from the output than from the input."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from live.changes import insert
from live.stack.kafka import Kafka
from live.stack.process import DEADLINE_SECONDS
from live.stack.relay import Group

RECORDS_A_SECOND, PARTITIONS, WARMING_SECONDS = 1_000, 4, 30


def arrivals(kafka: Kafka, topic: str, count: int) -> dict[bytes | None, float]:
    consumer = Consumer({**kafka.settings, "group.id": "timer", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(PARTITIONS)])
    times: dict[bytes | None, float] = {}
    while len(times) < count:
        message = consumer.poll(DEADLINE_SECONDS)
        if message is None:
            raise TimeoutError(f"{topic} lacks records")
        times[message.key()] = time.monotonic()
    consumer.close()
    return times


def measure_delay(group: Group, seconds: int) -> None:
    kafka, count = group.kafka, (WARMING_SECONDS + seconds) * RECORDS_A_SECOND
    group.create_topics(PARTITIONS)
    group.start().says("relaying")
    records, producer = [insert(number, PARTITIONS) for number in range(count)], kafka.producer()
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(arrivals, kafka, topic, count) for topic in (group.source, group.output)]
        began = time.monotonic()
        for number, record in enumerate(records):
            time.sleep(max(began + number / RECORDS_A_SECOND - time.monotonic(), 0))
            producer.produce(group.source, record.value, record.key, record.partition)
            producer.poll(0)
        producer.flush()
        raw, clean = (reader.result() for reader in readers)
    delays_ms = [1_000 * (clean[it.key] - raw[it.key]) for it in records[WARMING_SECONDS * RECORDS_A_SECOND :]]
    percentiles = statistics.quantiles(delays_ms, n=100)
    print(
        f"delay at {RECORDS_A_SECOND:,} records/s: median {percentiles[49]:.0f} ms, "
        f"99th percentile {percentiles[98]:.0f} ms, most {max(delays_ms):.0f} ms",
        flush=True,
    )
