"""The relay on real Kafka, Kafka Connect, Debezium and PostgreSQL. `make/live.mk` runs all of this."""
