PYTHON ?= python3
BIN := .venv/bin
CPU_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
INSTALL := $(BIN)/pip install --constraint constraints.txt

.PHONY: demo install test lint format benchmarks check-image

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

check-image: .venv/installed-dev
	$(BIN)/python -m tests.image.check $(BUILD_OPTIONS)

benchmarks: .venv/installed-benchmarks
	@$(BIN)/python -m benchmarks '$(DATA)' $(if $(POSTGRES),--postgres '$(POSTGRES)')

# On Linux the usual index has only torch's CUDA build, so a machine with no GPU tries PyTorch's own first.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@[ "$$(uname)" != Linux ] || nvidia-smi >/dev/null 2>&1 \
		|| $(INSTALL) --no-deps --retries 0 --timeout 20 --index-url $(CPU_TORCH_INDEX) torch \
		|| echo "The CPU build of torch cannot be had. The usual one follows, with about 3 GB of CUDA."
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --editable '.[$*]'
	touch $@
