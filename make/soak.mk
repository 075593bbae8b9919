# make soak                          a million seeds of the simulator
# make soak SOAK='--seconds 3600'    for as long as it is told; SOAK=--help lists the options
SOAK ?= --seeds 1000000

.PHONY: soak
# Its own target directory keeps this build from changing the features of wasmtime's dependencies.
soak: toolchain ## Run the simulator on a million seeds
	cargo run --locked --release -p floodmark-simulator --target-dir target/soak --bin soak -- $(SOAK)

.PHONY: test-joins
test-joins: toolchain ## Join each recording at every one of its lines
	cargo test $(RELEASE) --test recordings -- --ignored
