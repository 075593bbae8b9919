# `make help` lists the targets. Each does its own set-up.

WASM := wasm32-unknown-unknown
FALLBACK_RUST := 1.96.0
# What the tests, the linters and the benchmarks fetch goes here, and not into the checkout.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/floodmark
PYTHON_BIN := $(CACHE)/python/bin
export PATH := $(CACHE)/rust-$(FALLBACK_RUST)/bin:$(PATH):$(CACHE)/tools/bin
export FLOODMARK_CACHE := $(CACHE)
export FLOODMARK_PYTHON := $(PYTHON_BIN)/python

# Cargo takes its features from the whole workspace, and `--bin` or `--test` says what to compile.
# With `--package`, wasmtime would get other features and be compiled again.
RELEASE := --release --workspace --locked
# The program without Kafka, Redis and TLS. `lint-features` checks that the whole program can reuse its crates.
WITHOUT_NETWORK := --manifest-path hosts/cli/Cargo.toml --no-default-features --exclude floodmark-host
# The tests build the modules here too, so each is compiled once.
FOR_BROKERS := --locked --target $(WASM) --target-dir $(CURDIR)/target/modules
FOR_FLUVIO_ENGINE := --locked --manifest-path host-tests/fluvio/Cargo.toml --target-dir $(CURDIR)/target/fluvio-tests
LIVE_PYTHON := PYTHONPATH=host-tests "$(FLOODMARK_PYTHON)"
PYTEST := $(LIVE_PYTHON) -m pytest -p no:cacheprovider -v --tb=short
NEED := tools/scripts/need

.DEFAULT_GOAL := build
.NOTPARALLEL:
# Cargo knows what is out of date, so every target that is no file in dist/ is phony.
.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*/\1/p' Makefile)

help: ## List the targets
	@grep -E '^[a-z-]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 14

clean:
	rm -rf target dist

# Build

build: dist/floodmark dist/floodmark.wasm dist/floodmark-keyvalue.wasm dist/floodmark-redpanda.wasm dist/floodmark-fluvio.wasm ## Put the program and the modules in dist/

dist: build packages need-jq ## Also put the packages there, and an archive with the program, modules, manual and examples
	tools/scripts/package

packages: wheel npm-package jar ## Put the wheel, the npm package and the jar in dist/

carried: dist/floodmark.wasm need-jq
	mkdir -p target/carried
	cp dist/floodmark.wasm target/carried
	tools/scripts/third-party-licences component Cargo.toml > target/carried/LICENSE-THIRD-PARTY

wheel: carried need-python
	FLOODMARK_CARRIED=target/carried "$(FLOODMARK_PYTHON)" -m hatchling build --target wheel --directory dist

npm-package: carried need-node
	cp target/carried/LICENSE-THIRD-PARTY hosts/node
	cd hosts/node && { test node_modules -nt package-lock.json || npm ci --silent; }
	cd hosts/node && npm run --silent build && npm pack --silent --pack-destination ../../dist

jar: programs need-jq need-java
	hosts/jvm/build

# For `pip install` from the source, which needs neither wasmtime nor the program.
component-alone: toolchain
	mkdir -p target/alone/carried
	cargo run --locked --target-dir target/alone --package floodmark-builder -- component target/alone/component target/alone/carried/floodmark.wasm

programs: toolchain
	cargo build $(RELEASE) --bin floodmark --bin floodmark-builder --bin floodmark-example
	@mkdir -p dist

dist/floodmark: programs
	install target/release/floodmark $@

dist/floodmark.wasm: programs
	target/release/floodmark-builder component target/release/component $@

dist/floodmark-keyvalue.wasm: programs
	target/release/floodmark-builder wasi-keyvalue target/keyvalue $@

dist/floodmark-redpanda.wasm: toolchain
	cd hosts/redpanda && cargo rustc --profile wasm --crate-type cdylib $(FOR_BROKERS)
	@mkdir -p dist
	cp target/modules/$(WASM)/wasm/floodmark_redpanda.wasm $@

dist/floodmark-fluvio.wasm: toolchain
	cd hosts/fluvio && cargo build --release $(FOR_BROKERS)
	@mkdir -p dist
	cp target/modules/$(WASM)/release/floodmark_fluvio.wasm $@

# Demos

# A whole program in dist/ is brought up to date, and never replaced by one without the relay.
HAS_RELAY = $(shell dist/floodmark relay --help 2>/dev/null | grep -e --brokers)

demo: toolchain ## Take the repeats out of a recording of a crashed connector
	cargo build $(RELEASE) $(if $(HAS_RELAY),,$(WITHOUT_NETWORK)) --bin floodmark --bin floodmark-demo
	@mkdir -p dist
	install target/release/floodmark dist/floodmark
	@target/release/floodmark-demo dist/floodmark

demo-live: dist/floodmark need-live ## Start PostgreSQL, Debezium, Kafka and two relays, and kill each
	@$(LIVE_PYTHON) -m live.demo

# Tests

test: build ## Run the tests that need only Rust
	cargo test $(RELEASE) --no-fail-fast

test-all: test test-fluvio test-archive test-redis test-example test-packages test-page test-live ## Also fetch and start Redis, Kafka, Debezium, Fluvio's engine, Chromium, Python, Node and Java

test-fluvio: dist/floodmark-fluvio.wasm ## Run the SmartModule in Fluvio's own engine
	cargo test $(FOR_FLUVIO_ENGINE) --no-fail-fast

test-archive: build need-jq
	tools/scripts/check-install archive

test-install: toolchain ## Check `pip install` and `cargo install` of the last commit from git; they compile everything again
	tools/scripts/check-install pip
	tools/scripts/check-install cargo

test-redis: toolchain need-redis
	cargo test $(RELEASE) --test redis_store --test cli -- --ignored

test-example: build
	cargo test $(RELEASE) --test examples -- --ignored

test-packages: packages install-wheel need-live ## Test each package, and compare it with the program once it is installed elsewhere
	$(PYTEST) hosts/python/tests
	cd hosts/node && npm test --silent
	mvn -B --no-transfer-progress -f hosts/jvm/pom.xml test
	$(PYTEST) host-tests/packages

test-engines: jar install-wheel need-live ## Kill the Python consumer, Kafka Streams and Flink on a real Kafka; not in CI
	host-tests/live/fetch streams flink
	$(PYTEST) host-tests/live/engines $(LIVE)

install-wheel: wheel
	"$(PYTHON_BIN)/pip" install -q --disable-pip-version-check --force-reinstall --no-deps dist/floodmark-*.whl

test-page: dist/floodmark need-python need-chromium ## Open the audit's page in Chromium, and leave pictures of it in target/pages/
	$(PYTEST) host-tests/page

test-joins: toolchain ## Join each recording at every one of its lines
	cargo test $(RELEASE) --test recordings -- --ignored

# LIVE takes pytest's or the relay benchmark's flags, such as LIVE="-k paused".
test-live: dist/floodmark broken-relay need-live ## Run the relay on real Kafka and Debezium, and kill them
	$(PYTEST) host-tests/live/tests $(LIVE)

test-clusters: dist/floodmark need-live ## Also on three brokers, with SCRAM and ACLs, and under a quota; not in CI
	$(PYTEST) host-tests/live/slow/test_clusters.py $(LIVE)

test-fluvio-cluster: dist/floodmark-fluvio.wasm need-python ## Build Fluvio's servers, and run the manual's commands on them; not in CI
	host-tests/live/build-fluvio
	$(PYTEST) host-tests/live/slow/test_fluvio.py $(LIVE)

FIRST_RELEASE := c7d81ca
OLD_PROGRAM ?= $(CACHE)/$(FIRST_RELEASE)/dist/floodmark
test-upgrade: dist/floodmark $(OLD_PROGRAM) need-live ## Build the first release, and take over from its relay; not in CI
	FLOODMARK_OLD_PROGRAM="$(OLD_PROGRAM)" $(PYTEST) host-tests/live/slow/test_upgrade.py $(LIVE)

$(CACHE)/$(FIRST_RELEASE)/dist/floodmark:
	mkdir -p "$(CACHE)/$(FIRST_RELEASE)"
	git archive $(FIRST_RELEASE) | tar -x -C "$(CACHE)/$(FIRST_RELEASE)"
	$(MAKE) -C "$(CACHE)/$(FIRST_RELEASE)" dist/floodmark

# The second build puts the sound program back in target/.
broken-relay: dist/floodmark
	@mkdir -p target/live
	cargo build $(RELEASE) --bin floodmark --features floodmark-relay/broken-on-purpose
	rm -f target/live/floodmark-broken
	mv target/release/floodmark target/live/floodmark-broken
	cargo build $(RELEASE) --bin floodmark

relay-fixture: dist/floodmark need-live
	$(LIVE_PYTHON) -m live.fixture

# SOAK=--help lists the flags, such as SOAK='--seconds 3600'.
SOAK ?= --seeds 1000000
soak: toolchain ## Run the simulator on a million seeds
	cargo build $(RELEASE) --bin soak
	target/release/soak $(SOAK)

FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/src/bin/*.rs)))
FUZZ_SECONDS ?= 600
fuzz: toolchain need-jq ## Fuzz each parser for ten minutes
	for fuzzer in $(FUZZERS); do tests/fuzz/run $$fuzzer $(FUZZ_SECONDS) || exit 1; done

# MUTANTS takes cargo-mutants' flags, such as MUTANTS='--sharding round-robin --shard 0/6'.
mutants: toolchain ## Check that the tests notice each small change to the rules
	@command -v cargo-mutants >/dev/null || cargo install --locked cargo-mutants
	cargo mutants --output target $(MUTANTS)

# Linters

lint: lint-rust lint-brokers lint-fuzz lint-features lint-licences lint-python lint-node lint-java lint-shell ## Run the formatters' checks, the linters and the type checker

lint-rust: toolchain
	cargo fmt --all --check
	cargo clippy $(RELEASE) --all-targets -- -D warnings
	cargo clippy $(RELEASE) $(WITHOUT_NETWORK) --bin floodmark -- -D warnings
	cargo clippy --locked --features component --target $(WASM) -- -D warnings
	cargo clippy --locked --features wasi-keyvalue --target $(WASM) -- -D warnings

lint-brokers: toolchain
	cd hosts/fluvio && cargo fmt --check --package floodmark-fluvio --package floodmark-fluvio-tests
	cd hosts/redpanda && cargo clippy $(FOR_BROKERS) -- -D warnings
	cd hosts/fluvio && cargo clippy --all-targets $(FOR_BROKERS) -- -D warnings
	cd host-tests/guests && cargo clippy --locked --features transforms --target-dir $(CURDIR)/target/guests -- -D warnings
	cargo clippy $(FOR_FLUVIO_ENGINE) --all-targets -- -D warnings

lint-fuzz: toolchain
	cd tests/fuzz && RUSTFLAGS="--cfg fuzzing" cargo clippy --locked --features fuzzers --target-dir $(CURDIR)/target/fuzz-lint -- -D warnings

lint-features: toolchain
	tools/scripts/check-features $(WITHOUT_NETWORK)

lint-licences: toolchain
	@$(NEED) cargo-deny cargo-deny "" || cargo install --locked cargo-deny
	cargo-deny --workspace check --config deny.toml licenses
	cargo-deny --manifest-path hosts/fluvio/Cargo.toml --exclude floodmark-fluvio-tests check --config deny.toml licenses

lint-python: need-python
	"$(PYTHON_BIN)/ruff" format --check
	"$(PYTHON_BIN)/ruff" check
	"$(PYTHON_BIN)/mypy" --strict hosts/python/src hosts/python/build_hook.py examples/python tools/bench/peers
	MYPYPATH=hosts/python/src "$(PYTHON_BIN)/mypy" --strict --implicit-reexport --untyped-calls-exclude confluent_kafka \
	  --exclude '/(tests|slow)/|/test_|conftest' host-tests/live host-tests/packages

lint-node: npm-package
	cd hosts/node && npm run --silent lint

lint-java: need-java
	hosts/jvm/lint

lint-shell: need-shellcheck
	git grep -lE '^#!/usr/bin/env bash' | xargs shellcheck

lint-deploy: dist/floodmark ## Check the alert rules with promtool, and the unit with systemd-analyze; install those first
	cd hosts/relay/deploy && promtool check rules alerts.yml && promtool test rules alerts.test.yml
	sed 's|/usr/local/bin|$(CURDIR)/dist|' hosts/relay/deploy/floodmark-relay@.service > target/floodmark-relay@clean.service
	complaints=$$(systemd-analyze verify target/floodmark-relay@clean.service 2>&1); echo "$$complaints"; test -z "$$complaints"

# Benchmarks

bench: build bench-program bench-packages bench-brokers bench-relay ## Time floodmark beside its peers

# BENCH takes the benchmark's flags, such as BENCH="--records 100000 forms".
bench-program: dist/floodmark need-python need-redis need-jq
	cargo build $(RELEASE) --bin floodmark-bench --bin native-peer --bin native-rules
	target/release/floodmark-bench $(BENCH)

# BENCH takes its flags too, such as BENCH="--language node".
bench-packages: packages need-live ## Time each package beside its language's JSON parser and set
	cargo build $(RELEASE) --bin floodmark-bench
	$(LIVE_PYTHON) -m packages.bench $(BENCH)

bench-brokers: dist/floodmark-fluvio.wasm ## Time both modules beside the identity, and check the transform's memory
	cargo build $(RELEASE) --example redpanda-bench
	target/release/examples/redpanda-bench
	cd hosts/fluvio && cargo rustc --release --example identity $(FOR_BROKERS) -- -C link-arg=--allow-undefined
	cargo run $(FOR_FLUVIO_ENGINE) --example bench

bench-relay: dist/floodmark need-live ## Time the relay beside --strategy none, and its restore
	$(LIVE_PYTHON) -m live.bench $(LIVE)

# Set-up

# Where rustup is absent or cannot download, conda-forge has a whole Rust with the target.
toolchain:
	@test -d "$$(rustc --print target-libdir --target $(WASM) 2>/dev/null)" \
	  || rustup target add $(WASM) \
	  || micromamba create -q -y -p "$(CACHE)/rust-$(FALLBACK_RUST)" -c conda-forge --no-deps rust=$(FALLBACK_RUST) \
	       rust-std-$$(rustc -vV | sed -n 's/^host: //p')=$(FALLBACK_RUST) rust-std-$(WASM)=$(FALLBACK_RUST) \
	  || { echo "error: Rust lacks the target $(WASM); install rustup, then: rustup target add $(WASM)" >&2; exit 1; }

need-redis:
	@$(NEED) redis-server redis-server redis-server
	@$(NEED) openssl openssl openssl

need-chromium:
	@$(NEED) chromium "" chromium

need-jq:
	@$(NEED) jq jq jq

need-node:
	@$(NEED) npm nodejs npm

need-java:
	@$(NEED) javac openjdk default-jdk-headless
	@$(NEED) mvn maven maven

need-shellcheck:
	@$(NEED) shellcheck shellcheck shellcheck

need-python:
	@$(NEED) python3 python python3-venv
	@cmp -s tools/scripts/requirements.txt "$(CACHE)/python/requirements.txt" || { \
	  python3 -m venv --clear "$(CACHE)/python" \
	  && "$(PYTHON_BIN)/pip" install -q --disable-pip-version-check -r tools/scripts/requirements.txt \
	  && cp tools/scripts/requirements.txt "$(CACHE)/python/"; }

need-live: need-python
	@host-tests/live/fetch
