"""What an output does not take holds up only its own partition, and is never skipped."""

import random
import time
from dataclasses import replace

from live.changes import insert, inserts
from live.stack.kafka import Kafka, by_partition
from live.stack.process import wait_for
from live.stack.relay import Group

HOUR_MS = 3_600_000


def test_a_refused_record_pauses_its_partition_until_the_output_takes_it(group: Group, kafka: Kafka) -> None:
    records = inserts(range(60))
    records[30] = insert(30, note=random.Random(1).randbytes(20_000).hex())
    kafka.change(group.output, "max.message.bytes", 10_000)
    group.write(records)
    group.start("-e").fails(f"paused {group.source} partition 0 offset 10", "max.message.bytes", "1 partition paused")
    unpaused = [it for number, it in enumerate(records) if it.partition or number < 30]
    assert group.read() == by_partition(unpaused)

    relay, later = group.start().says("tries again in 5 seconds"), inserts(range(60, 90))
    group.write(later)
    wait_for("the others", lambda: group.read() == by_partition(unpaused + [it for it in later if it.partition]))
    assert relay.get("/ready") == (503, f"{group.source} partition 0 is paused: refused\n")
    assert relay.metrics()[f'paused{{topic="{group.source}",partition="0",cause="refused"}}'] == 1
    kafka.change(group.output, "max.message.bytes", 100_000)
    group.catch_up(relay)
    assert group.read() == by_partition(records + later)
    relay.says("partition 0 goes on").becomes_ready()


def test_a_record_that_its_output_would_delete_on_arrival_pauses_its_partition(group: Group, kafka: Kafka) -> None:
    kafka.change(group.output, "retention.ms", HOUR_MS)
    fresh = [replace(it, timestamp_ms=int(time.time() * 1000)) for it in inserts(range(15))]
    old = insert(15)
    group.write([*fresh, old])
    relay = group.start().says(f"paused {group.source} partition 0 offset 5").says(f"retention.ms={HOUR_MS}")
    assert group.read() == by_partition(fresh)
    kafka.change(group.output, "retention.ms", -1)
    group.catch_up(relay)
    assert group.read() == by_partition([*fresh, old])


def test_an_output_that_is_missing_narrow_or_deleted_pauses_only_its_input(group: Group, kafka: Kafka) -> None:
    sound, narrow, absent = topics = [f"{group.name}-{name}" for name in ("sound", "narrow", "absent")]
    for topic in topics:
        kafka.create(topic, 3)
        kafka.write(topic, inserts(range(30), range(21, 30)))
    kafka.create(f"{sound}.clean", 3)
    kafka.create(f"{narrow}.clean", 2)
    relay = group.start(source=",".join(topics), to="{topic}.clean")
    group.catch_up(relay.says(f"error: paused {narrow} from partition 2 on").says(f"error: paused {absent}:"), sound)
    wait_for("the lag", lambda: relay.metrics().get(f'lag_offsets{{topic="{absent}",partition="0"}}') == 13)

    kafka.grow(f"{narrow}.clean", 3)
    kafka.create(f"{absent}.clean", 3)
    for topic in topics:
        group.catch_up(relay, topic)
        assert kafka.read(f"{topic}.clean") == by_partition(inserts(range(30)))
    relay.becomes_ready()

    kafka.delete(f"{absent}.clean")
    wait_for("ill health", lambda: relay.get("/health") == (503, f"{absent} partition 0 is paused: no-output\n"))
    for topic in absent, sound:
        kafka.write(topic, inserts(range(30, 60)))
    group.catch_up(relay, sound)
    kafka.create(f"{absent}.clean", 3)
    group.catch_up(relay, absent)
    assert kafka.read(f"{absent}.clean") == by_partition(inserts(range(30, 60)))
