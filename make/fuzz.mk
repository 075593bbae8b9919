FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/src/bin/*.rs)))
FUZZ_SECONDS ?= 600

EXTRA_LINTS += lint-fuzz
.PHONY: fuzz mutants lint-fuzz

fuzz: toolchain need-jq ## Fuzz each parser for ten minutes
	for fuzzer in $(FUZZERS); do tests/fuzz/run $$fuzzer $(FUZZ_SECONDS) || exit 1; done

mutants: toolchain ## Check that the tests notice each small change to the rules
	@command -v cargo-mutants >/dev/null || cargo install --locked cargo-mutants
	cargo mutants --output target

lint-fuzz: toolchain
	cd tests/fuzz && cargo fmt --check && RUSTFLAGS="--cfg fuzzing" cargo clippy --target-dir $(CURDIR)/target/fuzz-lint -- -D warnings
