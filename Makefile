# Each target sets up its own environment in .venv.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Where Keras runs on JAX alone, `make perf-gpu GPU_PYTHON=python3` uses an environment that is already set up.
GPU_PYTHON ?= $(BIN)/python

.PHONY: bench test accept accept-installs lint docs perf perf-gpu abide-results

bench: .venv/.installed
	$(BIN)/harness bench benchmarks.toml

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# The same tests, with the long ones at full size. Then the other ways to install.
accept: .venv/.installed-dev
	$(INSTALL) --editable ".[torch]"
	HARNESS_ACCEPT=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)
	KERAS_BACKEND=jax $(BIN)/pytest --numprocesses 2 tests/plugins/models/networks tests/plugins/models/own
	$(MAKE) accept-installs

accept-installs: .venv/.installed-dev
	.ci/installs lowest $(ARGS)
	.ci/installs main-job

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Renews the generated pages, and builds the site in build/docs. A broken link is an error.
docs: .venv/.installed-docs
	$(BIN)/python -m docs.generator
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --doctree-dir build/doctrees docs build/docs

perf: .venv/.installed-dev
	$(BIN)/python -m perf $(ARGS)

perf-gpu: $(if $(filter $(BIN)/python,$(GPU_PYTHON)),.venv/.installed-gpu)
	$(GPU_PYTHON) -m perf.gpu $(ARGS)

# Renews the results that come with `harness init --example abide`. ABIDE_DIR is the folder for the download.
ABIDE_DIR ?= build/abide-data
abide-results: .venv/.installed
	rm -rf build/abide/benchmarks.toml build/abide/published build/abide/data
	$(BIN)/harness init --example abide build/abide
	mkdir -p "$(ABIDE_DIR)"
	ln -s "$$(cd "$(ABIDE_DIR)" && pwd)" build/abide/data
	$(BIN)/harness bench build/abide/benchmarks.toml $(ARGS)
	cp build/abide/results/leaderboard/leaderboard.json harness/scaffold/templates/examples/abide/published/

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev,jax,cluster]"
	touch $@ .venv/.installed

.venv/.installed-docs: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[docs]"
	touch $@ .venv/.installed

.venv/.installed-gpu: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[gpu]"
	touch $@ .venv/.installed
