# The version in .python-version is the latest for which every library has a wheel.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
VENV ?= .venv
BIN := $(VENV)/bin
CONFIG ?= quick
PAPERS := ivm sgf hyperdisk

.PHONY: run test lint reproduce bench

run: $(VENV)/.has-core
	$(BIN)/kbench run $(CONFIG)

test: $(VENV)/.has-dev
	$(BIN)/pytest -q -n 2

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A run exits with 1 if it has marked gaps, which belong in the tables.
reproduce: $(VENV)/.has-rvm
	for name in $(PAPERS) ivm-probabilities all compact; do \
		$(BIN)/kbench run $$name > /dev/null || [ $$? = 1 ] || exit 1; \
		$(BIN)/kbench report results/$$name --output results/reference/$$name.md || exit 1; \
		$(BIN)/kbench report results/$$name --output results/reference/$$name.csv || exit 1; \
	done
	$(BIN)/kbench compare results/all --baseline svm --output results/reference/all-compared.md
	$(BIN)/kbench report results/ivm --datasets banana --figures results/ivm/figures --figure-format png > /dev/null
	cp results/ivm/figures/boundary-banana.png docs/vectors.png
	$(BIN)/kbench report results/ivm --datasets satimage,usps,letter,vehicle --figures results/ivm/figures --figure-format png > /dev/null
	cp results/ivm/figures/error-size.png docs/
	for name in $(PAPERS); do \
		$(BIN)/kbench report results/$$name --format markdown --tables published && echo; \
	done > results/reference/README.md

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks

$(VENV)/.has-core: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-core
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
