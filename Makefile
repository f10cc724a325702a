# Each target sets up its own virtual environment, with the MPI library of the `mpich` extra.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench paper test-cluster clean

demo: $(VENV)/has-mpich
	$(BIN)/mpt run inputs/ising20.toml -n 2 -o build/demo.h5 --overwrite

test: $(VENV)/has-test
	$(BIN)/pytest -n 2 $(TESTS)

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/has-bench
	$(BIN)/python -m benchmarks $(PARTS)

paper: $(VENV)/has-mpich
	$(BIN)/python -m paper build/paper

test-cluster: $(VENV)/has-test
	tests/cluster/run.sh $(BIN)/python

clean:
	rm -rf $(VENV) build

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/python build
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[mpich,$*]"
	touch $@

build:
	mkdir -p build
