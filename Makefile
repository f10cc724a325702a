# Each target sets up its own virtual environment, with the MPI library of the `mpich` extra.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
LOWEST = build/lowest
# Between them, these use every dependency and every command.
QUICK = tests/cli tests/chains tests/config tests/analysis/test_commands.py tests/ladders/test_table.py \
	tests/driver/test_check.py tests/driver/test_watching.py tests/runfile/test_safety.py tests/parallel/test_failures.py

.PHONY: demo test test-lowest lint bench paper test-cluster clean

demo: $(VENV)/has-mpich
	$(BIN)/mpt run inputs/ising20.toml -n 2 -o build/demo.h5 --overwrite

test: $(VENV)/has-test
	$(BIN)/pytest -n 2 $(TESTS)

# The quick tests, on the lowest version of each dependency that pyproject.toml allows.
test-lowest: $(LOWEST)/has-test
	$(LOWEST)/bin/pytest -n 2 $(or $(TESTS),$(QUICK))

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

$(LOWEST)/has-test: pyproject.toml | build
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet --disable-pip-version-check uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps --only-binary :all: \
		--extra mpich pyproject.toml --output-file $(LOWEST)/versions.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt --editable ".[mpich,test]"
	touch $@

build:
	mkdir -p build
