PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/core
	$(BIN)/gazebeam demo -o demo

test: .venv/dev
	$(BIN)/pytest -q -n auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/bench
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/command.py

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev .venv/bench: .venv/core
	$(BIN)/pip install -q -e ".[$(@F)]"
	touch $@
