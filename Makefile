# Each target sets up what it needs, in .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmarks

demo: .venv/.has-bodqn
	$(BIN)/bodqn tune --out runs/demo

test: .venv/.has-dev
	$(BIN)/pytest -n 2

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: .venv/.has-benchmarks
	$(BIN)/python benchmarks/simulator.py
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/seeds.py
	$(BIN)/python benchmarks/navigation.py
	$(BIN)/python benchmarks/latency.py

.venv/.has-bodqn: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.has-dev .venv/.has-benchmarks: .venv/.has-%: .venv/.has-bodqn
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
