# Everything is set up inside the checkout, without root: .venv for Python, .tools for the rest.
PYTHON ?= python3
# Relative, because make cannot name a file whose path has a space.
BIN := .venv/bin
ACTIVE := PATH="$(CURDIR)/$(BIN):$$PATH"
export UV_CACHE_DIR ?= $(CURDIR)/.tools/downloads/uv

.PHONY: demo test test-long lint tools versions

demo: .venv/.product
	$(BIN)/hypocaust demo

test: .venv/.development tools
	$(ACTIVE) pytest -m 'not long' -n 4 --dist loadfile --no-loadscope-reorder $(PYTEST_FLAGS)

test-long: .venv/.development tools
	$(ACTIVE) pytest -m long -n 2 $(PYTEST_FLAGS)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(ACTIVE) firmware/check-types
	$(BIN)/lint-imports

versions: $(BIN)/uv
	tests/try-versions

tools:
	tests/get-tools

# Debian's Python cannot put pip in a new environment without python3-venv, which needs root.
$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=...")'
	@if $(PYTHON) -c 'import ensurepip' 2>/dev/null; then \
	  $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet --no-cache-dir uv; \
	elif $(PYTHON) -m pip --version >/dev/null 2>&1; then \
	  $(PYTHON) -m venv --without-pip .venv && $(PYTHON) -m pip --python .venv install --quiet --no-cache-dir uv; \
	elif command -v uv >/dev/null; then \
	  $(PYTHON) -m venv --without-pip .venv && uv pip install --quiet --python .venv uv; \
	else \
	  echo "One of python3-venv, pip and uv is needed." >&2; exit 1; \
	fi

.venv/.product: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable .
	touch $@

.venv/.development: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable '.[dev]'
	touch $@ .venv/.product
