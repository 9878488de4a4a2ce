PYTHON ?= python3
VENV ?= .venv
# Tests spend much of their time waiting for other processes.
TEST_JOBS ?= 3
export PATH := $(abspath $(VENV))/bin:$(PATH):$(abspath .tools)/bin

.PHONY: demo test test-valkey test-frameworks test-typescript check-install check-lowest lint reference lock
.PHONY: redis browser java kafka

demo: $(VENV)/installed-base $(VENV)/langchain redis
	$(VENV)/bin/emotrace demo

test: $(VENV)/installed-dev redis browser java
	$(VENV)/bin/python -m tests.support.broker --fetch
	$(VENV)/bin/pytest -n $(TEST_JOBS) --dist loadgroup $(TEST_ARGS)

# The store, contract and server tests on Valkey.
test-valkey:
	@scripts/install-program.sh valkey
	EMOTRACE_TEST_REDIS=valkey $(MAKE) test TEST_ARGS="tests/store tests/workers/test_contract.py tests/server"

# The lines of docs/tracing.md with each real framework, in an environment of its own. Needs npm.
test-frameworks: $(VENV)/installed-dev redis
	FRAMEWORK_ENVIRONMENTS=.tools/frameworks $(VENV)/bin/pytest tests/frameworks $(TEST_ARGS)

# Needs Node.
test-typescript: $(VENV)/installed-base redis
	cd clients/typescript && npm ci
	$(VENV)/bin/python -m clients.typescript.test.run

# The wheel, installed with no pins outside the checkout, runs the main job.
check-install: $(VENV)/installed-dev redis
	scripts/check-install.sh

check-lowest: $(VENV)/installed-dev redis
	scripts/check-install.sh lowest

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

# Apache Kafka on 127.0.0.1:9092, until interrupted.
kafka: $(VENV)/installed-dev java
	$(VENV)/bin/python -m tests.support.broker

reference: $(VENV)/installed-dev
	$(VENV)/bin/python -m scripts.reference

# Pins every dependency anew.
lock: $(VENV)/installed-dev
	scripts/lock.sh

redis:
	@scripts/install-program.sh redis

browser:
	@scripts/install-program.sh browser

java:
	@scripts/install-program.sh java
	@scripts/install-program.sh maven

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "emotrace needs Python 3.11 or later; run make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# The framework of the demo's second agent.
$(VENV)/langchain: $(VENV)/installed-base
	$(VENV)/bin/python -m pip install -c requirements/dev.txt langchain
	touch $@

$(VENV)/installed-%: requirements/%.txt pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install -r $<
	$(VENV)/bin/python -m pip install --no-deps -e .
	touch $@
