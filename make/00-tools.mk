# The programs that `make test-all`, `make lint` and `make bench` fetch. They go into the cache, not the checkout.

export PATH := $(PATH):$(CACHE)/tools/bin
PYTHON_BIN := $(CACHE)/python/bin
export FLOODMARK_PYTHON := $(PYTHON_BIN)/python

.PHONY: need-redis need-jq need-node need-shellcheck need-python

need-redis:
	@scripts/need redis-server redis-server redis-server
	@scripts/need openssl openssl openssl

need-jq:
	@scripts/need jq jq jq

need-node:
	@scripts/need npm nodejs npm

need-shellcheck:
	@scripts/need shellcheck shellcheck shellcheck

need-python:
	@scripts/need python3 python python3-venv
	@cmp -s scripts/requirements.txt "$(CACHE)/python/requirements.txt" || { \
	  python3 -m venv --clear "$(CACHE)/python" \
	  && "$(PYTHON_BIN)/pip" install -q --disable-pip-version-check -r scripts/requirements.txt \
	  && cp scripts/requirements.txt "$(CACHE)/python/"; }
