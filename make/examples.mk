# The tests that need Redis, Python or Node, and the checks of the code that is not Rust.

EXTRA_TESTS += test-redis test-examples
EXTRA_LINTS += lint-python lint-node lint-shell
.PHONY: test-redis test-examples node-example lint-python lint-node lint-shell

test-redis: toolchain need-redis
	cargo test $(RELEASE) --test redis_store --test cli -- --ignored

node-example: dist/floodmark.wasm need-node
	cd examples/node && { test node_modules -nt package-lock.json || npm ci --silent; } && npm run --silent build

test-examples: build node-example need-python
	cargo test $(RELEASE) --test examples -- --ignored

lint-python: need-python
	"$(PYTHON_BIN)/ruff" format --check
	"$(PYTHON_BIN)/ruff" check
	"$(PYTHON_BIN)/mypy" --strict examples/python tools/bench/peers

lint-node: node-example
	cd examples/node && npm run --silent lint

lint-shell: need-shellcheck
	git grep -lE '^#!/usr/bin/env bash' | xargs shellcheck
