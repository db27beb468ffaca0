PYTHON ?= python3
VENV ?= .venv
RELEASE := 2123935
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
UV_INSTALL := build/oldest/bin/uv pip install --quiet --python build/oldest/bin/python

.PHONY: demo test lint bench campaign torture released oldest demo-model

demo: $(VENV)/with-run
	$(BIN)/rascan demo

# Three workers even on two cores, since many tests wait on a process or a browser.
test: $(VENV)/with-test
	$(BIN)/pytest --numprocesses 3 --dist loadfile

# mypy and import-linter cannot follow the plain editable install, and the strict one is a
# snapshot of the file list: make it for the check, in a folder of its own.
lint: $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/lint build/__editable__.*
	$(INSTALL) --no-deps --target build/lint --editable . --config-settings editable_mode=strict
	PYTHONPATH=$$(echo build/__editable__.*) $(BIN)/mypy
	PYTHONPATH=$$(echo build/__editable__.*) $(BIN)/lint-imports

# `make bench ONLY="features gp"` runs benchmarks/bench_features.py and bench_gp.py alone.
bench: $(VENV)/with-test $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(ONLY)

# `make campaign NAME=psa` runs benchmarks/campaign_psa.py.
campaign: $(VENV)/with-test $(VENV)/with-bench
	$(BIN)/python -m benchmarks.campaign_$(NAME)

# `make test` runs the same tests with fewer rounds.
torture: $(VENV)/with-test
	RASCAN_TORTURE=1 $(BIN)/pytest tests/torture tests/app/bench/test_stop.py --numprocesses auto --timeout 0 -rP

# This code against the last release, which is taken from git's history and installed apart.
released: $(VENV)/with-test
	rm -rf build/released && mkdir -p build/released
	git archive $(RELEASE) | tar -x -C build/released
	$(MAKE) -C build/released VENV=.venv .venv/with-run
	$(BIN)/pytest tests/against_release.py --numprocesses auto

# The tests on the oldest versions that pyproject.toml allows. Old libraries use what their own
# newer dependencies deprecate, so those warnings are let pass.
oldest:
	rm -rf build/oldest
	$(PYTHON) -m venv build/oldest
	build/oldest/bin/pip install --quiet --disable-pip-version-check uv
	$(UV_INSTALL) --resolution lowest-direct --only-binary :all: -r pyproject.toml
	$(UV_INSTALL) --editable '.[test]'
	build/oldest/bin/pytest --numprocesses auto --dist loadfile -W ignore::DeprecationWarning

demo-model: $(VENV)/with-run
	$(BIN)/python -m rascan.acquisition.demo_model

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@
