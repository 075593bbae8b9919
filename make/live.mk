# The relay on real Kafka, Kafka Connect, Debezium and PostgreSQL.
# LIVE takes pytest's or the benchmark's flags, such as `make test-live LIVE="-k paused"`.

EXTRA_TESTS += test-live
EXTRA_LINTS += lint-live
EXTRA_BENCHES += bench-relay

.PHONY: need-live broken-relay test-live demo-live bench-relay relay-fixture lint-live

need-live: need-python
	@host-tests/live/fetch

# Only the program's own crate has the feature. The second build puts the sound program back in target/.
broken-relay: dist/floodmark
	@mkdir -p target/live
	cargo build $(RELEASE) --bin floodmark --features floodmark-cli/broken-on-purpose
	rm -f target/live/floodmark-broken
	mv target/release/floodmark target/live/floodmark-broken
	cargo build $(RELEASE) --bin floodmark

test-live: dist/floodmark broken-relay need-live ## Run the relay on real Kafka and Debezium, and kill them
	"$(FLOODMARK_PYTHON)" -m pytest -p no:cacheprovider -v --tb=short host-tests/live/tests $(LIVE)

demo-live: dist/floodmark need-live ## Start PostgreSQL, Debezium, Kafka and two relays, and kill each
	@PYTHONPATH=host-tests "$(FLOODMARK_PYTHON)" -m live.demo

bench-relay: dist/floodmark need-live ## Time the relay beside --strategy none, and its restore
	PYTHONPATH=host-tests "$(FLOODMARK_PYTHON)" -m live.bench $(LIVE)

relay-fixture: dist/floodmark need-live
	PYTHONPATH=host-tests "$(FLOODMARK_PYTHON)" -m live.fixture

lint-live: need-python
	"$(PYTHON_BIN)/mypy" --strict --implicit-reexport --untyped-calls-exclude confluent_kafka host-tests/live
