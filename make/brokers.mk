# The Redpanda transform and the Fluvio SmartModule.

MODULES += dist/floodmark-redpanda.wasm dist/floodmark-fluvio.wasm
EXTRA_TESTS += test-fluvio
EXTRA_LINTS += lint-brokers
EXTRA_BENCHES += bench-brokers

# The tests build the modules here too, so each is compiled once.
FOR_BROKERS := --locked --target $(WASM) --target-dir $(CURDIR)/target/modules
FOR_FLUVIO_ENGINE := --locked --manifest-path host-tests/fluvio/Cargo.toml --target-dir $(CURDIR)/target/fluvio-tests

.PHONY: test-fluvio lint-brokers bench-brokers

dist/floodmark-redpanda.wasm: toolchain
	cd hosts/redpanda && cargo rustc --profile wasm --crate-type cdylib $(FOR_BROKERS)
	@mkdir -p dist
	cp target/modules/$(WASM)/wasm/floodmark_redpanda.wasm $@

dist/floodmark-fluvio.wasm: toolchain
	cd hosts/fluvio && cargo build --release $(FOR_BROKERS)
	@mkdir -p dist
	cp target/modules/$(WASM)/release/floodmark_fluvio.wasm $@

test-fluvio: dist/floodmark-fluvio.wasm ## Run the SmartModule in Fluvio's own engine
	cargo test $(FOR_FLUVIO_ENGINE) --no-fail-fast

lint-brokers: toolchain
	for crate in hosts/fluvio host-tests/fluvio host-tests/guests; do (cd $$crate && cargo fmt --check) || exit 1; done
	cd hosts/redpanda && cargo clippy $(FOR_BROKERS) -- -D warnings
	cd hosts/fluvio && cargo clippy --all-targets $(FOR_BROKERS) -- -D warnings
	cd host-tests/guests && cargo clippy --locked --target-dir $(CURDIR)/target/guests -- -D warnings
	cargo clippy $(FOR_FLUVIO_ENGINE) --all-targets -- -D warnings

bench-brokers: dist/floodmark-fluvio.wasm ## Time both modules beside the identity, and check the transform's memory
	cargo build $(RELEASE) --example redpanda-bench
	target/release/examples/redpanda-bench
	cd hosts/fluvio && cargo rustc --release --example identity $(FOR_BROKERS) -- -C link-arg=--allow-undefined
	cargo run $(FOR_FLUVIO_ENGINE) --example bench
