# `make help` lists the targets. Each does its own set-up.

WASM := wasm32-unknown-unknown
FALLBACK_RUST := 1.96.0
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/floodmark
export PATH := $(CACHE)/rust-$(FALLBACK_RUST)/bin:$(PATH)
export FLOODMARK_CACHE := $(CACHE)

# Always the whole workspace: a part of it has other features, and would compile wasmtime again.
RELEASE := --release --workspace --locked

# The files in make/ add to these.
MODULES := dist/floodmark.wasm dist/floodmark-keyvalue.wasm
EXTRA_TESTS :=
EXTRA_LINTS :=
EXTRA_BENCHES :=

.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: help toolchain programs build demo test test-all lint bench clean FORCE

include $(wildcard make/*.mk)

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | expand -t 14

# Where rustup is absent or cannot download, conda-forge has a whole Rust with the target.
toolchain:
	@test -d "$$(rustc --print target-libdir --target $(WASM) 2>/dev/null)" \
	  || rustup target add $(WASM) \
	  || micromamba create -q -y -p "$(CACHE)/rust-$(FALLBACK_RUST)" -c conda-forge --no-deps rust=$(FALLBACK_RUST) \
	       rust-std-$$(rustc -vV | sed -n 's/^host: //p')=$(FALLBACK_RUST) rust-std-$(WASM)=$(FALLBACK_RUST) \
	  || { echo "error: Rust lacks the target $(WASM); install rustup, then: rustup target add $(WASM)" >&2; exit 1; }

programs: toolchain
	cargo build $(RELEASE)

dist/floodmark: programs
	@mkdir -p dist
	install target/release/floodmark $@

dist/floodmark.wasm: programs
	@mkdir -p dist
	target/release/floodmark-builder component target/release/component $@

dist/floodmark-keyvalue.wasm: programs
	@mkdir -p dist
	target/release/floodmark-builder wasi-keyvalue target/keyvalue $@

build: dist/floodmark $(MODULES) ## Put the program and the modules in dist/

demo: dist/floodmark ## Take the repeats out of a recording of a crashed connector
	@target/release/floodmark-demo dist/floodmark

test: build ## Run the tests that need only Rust
	cargo test $(RELEASE) --no-fail-fast

test-all: test $(EXTRA_TESTS) ## Also fetch and start Redis, Kafka, Debezium, Fluvio's engine, Python and Node

lint: toolchain $(EXTRA_LINTS) ## Run the formatters' checks, the linters and the type checker
	cargo fmt --all --check
	cargo clippy $(RELEASE) --all-targets -- -D warnings
	cargo clippy --locked --features component --target $(WASM) -- -D warnings
	cargo clippy --locked --features wasi-keyvalue --target $(WASM) -- -D warnings

bench: build $(EXTRA_BENCHES) ## Time floodmark beside its peers

clean:
	rm -rf target dist
