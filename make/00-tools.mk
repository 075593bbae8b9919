# The programs that `make test-all`, `make lint` and `make bench` fetch. They go into the cache, not the checkout.

export PATH := $(PATH):$(CACHE)/tools/bin
PYTHON_BIN := $(CACHE)/python/bin
export FLOODMARK_PYTHON := $(PYTHON_BIN)/python

.PHONY: need-redis need-jq need-node need-shellcheck need-python

need-redis:
	@tools/scripts/need redis-server redis-server redis-server
	@tools/scripts/need openssl openssl openssl

need-jq:
	@tools/scripts/need jq jq jq

need-node:
	@tools/scripts/need npm nodejs npm

need-shellcheck:
	@tools/scripts/need shellcheck shellcheck shellcheck

need-python:
	@tools/scripts/need python3 python python3-venv
	@cmp -s tools/scripts/requirements.txt "$(CACHE)/python/requirements.txt" || { \
	  python3 -m venv --clear "$(CACHE)/python" \
	  && "$(PYTHON_BIN)/pip" install -q --disable-pip-version-check -r tools/scripts/requirements.txt \
	  && cp tools/scripts/requirements.txt "$(CACHE)/python/"; }
