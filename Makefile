PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
EXPERIMENTS ?= $(basename $(notdir $(wildcard conf/experiment/*.yaml)))
PAPER ?= outputs/paper

.PHONY: setup run test test-slow lint reproduce bench

setup: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

run: setup
	$(BIN)/morlrun algo=nsw_q env=ftn depth=5

test: setup
	$(BIN)/pytest -q -n auto -m "not slow"

test-slow: setup
	$(BIN)/pytest -q -n auto -m slow

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[mujoco]"
	$(BIN)/pytest -q tests/benchmarks $(ARGS)

# Every experiment runs, even after one has failed. The kept tables and figures came from git, and
# morlrun replaces only what it wrote itself.
reproduce: setup
	@status=0; for name in $(EXPERIMENTS); do \
		[ $(PAPER) != outputs/paper ] || rm -f $(PAPER)/$$name/table.md $(PAPER)/$$name/*.png; \
		$(BIN)/morlrun experiment=$$name out=$(PAPER)/$$name || status=1; \
	done; exit $$status
