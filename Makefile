PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo lab test test-slow test-browser test-real lint bench

demo: .venv/.installed
	@mkdir -p results
	$(BIN)/papermill notebooks/01_matrix.ipynb results/01_matrix.ipynb -p models sim -p out results \
		--no-progress-bar --log-level ERROR --stdout-file results/01_matrix.txt
	@cat results/01_matrix.txt
	@echo "Open results/report.html, or the executed notebook, results/01_matrix.ipynb."

lab: .venv/.installed
	$(BIN)/toolmatrix lab $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist loadfile --nbval --nbval-sanitize-with tests/nbval.cfg notebooks tests

test-slow: .venv/.dev
	$(BIN)/pytest -q -n auto -m slow

test-browser: .venv/.dev
	$(BIN)/pytest -q -m browser

test-real: .venv/.dev
	$(BIN)/pytest -q -m real

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	@for script in benchmarks/[a-z]*.py; do echo "== $$script"; $(BIN)/python $$script || exit 1; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@$(BIN)/python -m compileall -q src
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	@$(BIN)/python -m compileall -q src
	@touch $@ .venv/.installed
