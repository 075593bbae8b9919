"""The relay on real Kafka, Kafka Connect, Debezium and PostgreSQL. The Makefile runs all of this."""
