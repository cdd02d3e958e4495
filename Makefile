PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo install test lint format benchmarks

demo: install
	$(BIN)/pannier demo

install: .venv/installed

# Each test process keeps to one thread, since two of them share the machine.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/installed-dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

benchmarks: .venv/installed-benchmarks
	@$(BIN)/python -m benchmarks '$(DATA)' $(if $(POSTGRES),--postgres '$(POSTGRES)')

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --editable '.[$*]'
	touch $@
