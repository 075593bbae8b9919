"""Appends each change of a topic to a table, exactly once: python consume.py BROKERS TOPIC POSTGRESQL_URL"""

import sys

import psycopg

import floodmark.kafka

brokers, topic, url = sys.argv[1:]
settings = {"bootstrap.servers": brokers, "group.id": "changes"}

with psycopg.connect(url) as database, floodmark.kafka.Consumer(settings, [topic], database, sink="append") as consumer:
    database.execute("CREATE TABLE IF NOT EXISTS changes (key bytea, value bytea)")
    database.commit()
    while True:
        with consumer.batch() as messages, database.cursor() as cursor:
            cursor.executemany("INSERT INTO changes VALUES (%s, %s)", [(it.key(), it.value()) for it in messages])
