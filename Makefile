# Each target installs what it needs into .venv. ARGS goes to the target's runner.
PYTHON ?= python3
VENV ?= .venv
BIN ?= $(VENV)/bin
INSTALLED = $(BIN)/.installed
# One more than there are cores, because tests also wait.
WORKERS ?= --concurrency $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
# Tests that share no set-up are dealt out one by one, which keeps the workers level.
SINGLY = --group-regex '.+'
export PATH := $(abspath $(BIN)):$(PATH)
# stestr would run the tests with it, outside the virtual environment.
unexport PYTHON

.PHONY: test lint unit functional coverage replay replay-placement record compat stacks integration bench demo docs install clean
.NOTPARALLEL:

test: lint unit functional replay replay-placement

install: $(INSTALLED)

$(INSTALLED): setup.cfg setup.cfg-entrypoints constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=/path/to/python")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[database,sandbox,test]'
	@# Where PYTHONDONTWRITEBYTECODE is set, each process of each test would compile it again.
	$(BIN)/python -m compileall -q osc_placement
	@touch $@

demo: $(INSTALLED)
	@$(BIN)/placement-sandbox --demo -- sh docs/demo.sh

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

unit functional: $(INSTALLED)
	$(BIN)/stestr $(SINGLY) --test-path tests/$@ run $(WORKERS) $(ARGS)

coverage: export COVERAGE_FILE = $(abspath .coverage)
coverage: $(INSTALLED)
	$(BIN)/coverage erase
	for suite in unit functional; do \
		PYTHON="$(BIN)/python -m coverage run" $(BIN)/stestr $(SINGLY) --test-path tests/$$suite run $(WORKERS) $(ARGS) || exit; \
	done
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

replay: $(INSTALLED)
	$(BIN)/python -m tests.replay $(ARGS)

replay-placement: $(INSTALLED)
	$(BIN)/python -m tests.replay --program placement $(ARGS)

record: $(INSTALLED)
	$(BIN)/python -m tests.replay.record $(ARGS)

compat stacks: $(INSTALLED)
	$(BIN)/python -m tests.$@ $(ARGS)

integration: $(INSTALLED)
	$(BIN)/python -m tests.integration.install
	$(BIN)/stestr --test-path tests/integration run --worker-file tests/integration/workers.yaml $(ARGS)
	$(BIN)/python -m tests.integration.services.mariadb -- \
		$(BIN)/stestr $(SINGLY) --test-path tests/functional run $(WORKERS)
	PLACEMENT_TEST_SERVICE_PYTHON=$(abspath .venv-placement-11)/bin/python \
		$(BIN)/stestr $(SINGLY) --test-path tests/functional run $(WORKERS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

docs: $(INSTALLED)
	$(BIN)/python -m tests.support.command_reference

clean:
	rm -rf .venv .venv-* .tox .stestr .coverage* build dist *.egg-info
