PYTHON ?= python3
# Where torch comes from. On Linux, https://download.pytorch.org/whl/cpu saves several gigabytes of CUDA.
TORCH_INDEX ?=

BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
PYTEST := $(BIN)/python -m pytest --numprocesses 2 --dist loadfile
OLDEST_TESTS := tests/connectors $(addprefix tests/service/test_,$(addsuffix .py,api backtest_report \
	import_export link_commands listener metrics python_api released_state reload thz_commands))

.PHONY: demo test test-all test-oldest soak lint image bench

demo: .venv/installed
	$(BIN)/softgauge demo

test: .venv/installed-dev
	$(PYTEST) -m "not full and not soak"

test-all: .venv/installed-dev tests/peers/node_modules
	$(PYTEST) -m "full and not soak"

# The oldest releases that pyproject.toml allows go in front of the tested ones, and each is put to use.
test-oldest: .venv/installed-dev
	rm -rf build/oldest
	mkdir -p build
	$(BIN)/python -m tests.oldest > build/oldest.txt
	$(BIN)/python -m pip install --quiet --target build/oldest --requirement build/oldest.txt
	PYTHONPATH=$(CURDIR)/build/oldest NUMBA_CACHE_DIR=$(CURDIR)/build/numba \
		$(PYTEST) -m "not full and not soak" $(OLDEST_TESTS)

soak: .venv/installed-dev
	$(BIN)/python -m pytest -m soak --timeout 0

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

image:
	PYTHON=$(PYTHON) TORCH_INDEX=$(TORCH_INDEX) sh deploy/image/check.sh

bench: .venv/installed-dev tests/peers/node_modules
	$(BIN)/python -m benchmarks

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(if $(TORCH_INDEX),$(PIP) --index-url $(TORCH_INDEX) torch)
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable ".[dev]"
	touch $@

tests/peers/node_modules: tests/peers/package.json
	npm install --prefix tests/peers --no-package-lock --no-audit --no-fund
	touch $@
