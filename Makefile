PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint
.DELETE_ON_ERROR:

demo: $(VENV)/.installed
	mkdir -p sample_data/out
	$(BIN)/ssl label sample_data/tickets.csv -o sample_data/out/tickets.csv
	bash -o pipefail -c '$(BIN)/ssl build-graph sample_data/digits.csv | $(BIN)/ssl propagate \
		| $(BIN)/ssl self-train --threshold 0.9 -o sample_data/out/digits.csv'

test: $(VENV)/.installed-for-tests
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q torch==2.13.0 -e '.[dev,neural,text,image,web,dask]'
	touch $@
