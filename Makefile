PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-fast lint check docs lock

setup: .venv/.runtime

demo: .venv/.runtime
	$(BIN)/python main.py demo

test: .venv/.development
	$(BIN)/python -m pytest -q -n 3 --dist worksteal

# What starts no agent, browser or cluster.
FAST := tests/evidence tests/papers tests/report tests/api/test_released_interface.py tests/ask/test_numbers.py \
	tests/research/test_paper.py tests/store/test_diffs.py tests/store/test_store.py tests/optimize/test_views.py \
	$(addprefix tests/checks/test_,cells.py quotes.py stubs.py verify.py) \
	$(addprefix tests/lab/test_,cells.py job_files.py process.py receipts.py sandbox.py values.py verdicts.py)
test-fast: .venv/.development
	$(BIN)/python -m pytest -q -n 2 --dist loadfile $(FAST) -k "not test_browser and not test_arxiv_reader"

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

docs: .venv/.runtime
	$(BIN)/python -m research_swarm.cli.reference > docs/commands.md

# After a change to the dependencies in pyproject.toml.
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
lock: .venv/.runtime
	$(COMPILE) --all-extras --group dev --output-file requirements-dev.txt
	$(COMPILE) --extra paper --constraints requirements-dev.txt --output-file requirements.txt

.venv/.runtime: requirements.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	touch $@

.venv/.development: requirements-dev.txt .venv/.runtime
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@
