# Each target sets up its own virtual environment in .venv.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test test-all lint lab benchmark

demo: .venv/.has-view
	$(BIN)/pointgraph demo

test: .venv/.has-test
	$(BIN)/pytest -q -n 2 -m "not slow"

test-all: .venv/.has-dev
	$(BIN)/pytest -q -n 2

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: .venv/.has-tutorials
	$(BIN)/jupyter lab tutorials

benchmark: .venv/.has-benchmarks
	$(BIN)/python -m benchmarks

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
