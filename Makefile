# make         set up .venv and run the quick preset; or: make PRESET=smoke ARGS="--cores 1"
# make test    set up .venv and run the tests
# make lint    check style, types and the direction of imports
# make docs    build the manual and the API reference into docs/_build
PYTHON ?= python3
PRESET ?= quick
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
INSTALL := $(PIP) install --quiet --constraint constraints.txt

.PHONY: run test lint docs

run: .venv/.installed
	$(BIN)/gambench run $(PRESET) $(ARGS)

test: .venv/.installed-test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.installed-docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . docs/_build
	@echo Open docs/_build/docs/index.html

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gambench needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# The two builds of XGBoost write the same files, so one that is there stays. The full one would
# bring an NCCL that overwrites PyTorch's, and needs none for one GPU. macOS has no other build.
XGBOOST = $(shell { nvidia-smi -L || [ "$$(uname)" = Darwin ]; } >/dev/null 2>&1 \
	&& echo xgboost || echo xgboost-cpu)

define install
	$(INSTALL) --editable $(1)
	@$(PIP) show xgboost xgboost-cpu >/dev/null 2>&1 || $(INSTALL) --no-deps $(XGBOOST)
endef

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,.)
	@touch $@

# The tests compare our layers with the authors'. Their package's own requirements are not needed.
.venv/.installed-test: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,".[test]")
	$(INSTALL) --no-deps nodegam
	@touch $@ .venv/.installed

.venv/.installed-lint: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,".[lint]")
	@touch $@ .venv/.installed

.venv/.installed-docs: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,".[docs]")
	@touch $@ .venv/.installed
