"""Copies a topic's changes into PostgreSQL, with the Python package's consumer. The tests kill it."""

import logging
import sys
import time

import psycopg

import floodmark.kafka


def main(brokers: str, topic: str, port: str, state: str | None = None) -> None:
    """Without a state file, the state lies beside the output."""
    logging.basicConfig()
    haste = {"session.timeout.ms": 3_000, "heartbeat.interval.ms": 300}
    settings = {"bootstrap.servers": brokers, "group.id": topic, **haste}
    database = psycopg.connect(host="127.0.0.1", port=port, user="postgres", autocommit=bool(state))
    with floodmark.kafka.Consumer(settings, [topic], state or database) as consumer:
        print("started", flush=True)
        while True:
            with consumer.batch(40, 0.1) as messages, database.cursor() as cursor:
                rows = [(topic, it.partition(), it.offset()) for it in messages]
                cursor.executemany("INSERT INTO output (topic, part, place) VALUES (%s, %s, %s)", rows)
                # So that most kills fall between the output and its commit.
                time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
