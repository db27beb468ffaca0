PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bench

demo: $(VENV)/with-run
	$(BIN)/rascan demo

test: $(VENV)/with-test
	$(BIN)/pytest --numprocesses auto

# mypy and import-linter cannot follow the plain editable install, and the strict one is a
# snapshot of the file list: make it for the check, in a folder of its own.
lint: $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint build/__editable__.*
	$(INSTALL) --no-deps --target build/lint --editable . --config-settings editable_mode=strict
	PYTHONPATH=$$(echo build/__editable__.*) $(BIN)/mypy
	PYTHONPATH=$$(echo build/__editable__.*) $(BIN)/lint-imports

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
