EXTRA_TESTS += test-archive
EXTRA_LINTS += lint-licences
.PHONY: dist test-archive test-install lint-licences

dist: build need-jq ## Pack the program, modules, WIT, completions, manual pages and licences into dist/
	tools/scripts/package

test-archive: build need-jq
	tools/scripts/check-install archive

test-install: toolchain ## Check `cargo install --git` of the last commit; it compiles everything again
	tools/scripts/check-install cargo

lint-licences: toolchain
	@tools/scripts/need cargo-deny cargo-deny "" || cargo install --locked cargo-deny
	for manifest in Cargo.toml hosts/fluvio/Cargo.toml; do \
	  cargo-deny --manifest-path $$manifest --workspace check --config deny.toml licenses || exit 1; done
