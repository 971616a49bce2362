PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-real lint bench screenshots snapshots catalogue

run: .venv/.app
	$(BIN)/modeldeck

test: .venv/.dev
	$(BIN)/pytest -n auto

test-real: .venv/.dev
	tests/real/install-peers
	tests/real/offline $(BIN)/pytest -m real -n 2 -rs

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright

bench: .venv/.dev
	tests/real/install-peers hermes llm litellm
	tests/real/offline env FROM=$(FROM) $(BIN)/python benchmarks/run.py $(ROWS)

screenshots: .venv/.dev
	$(BIN)/python docs/screenshots.py

snapshots: .venv/.dev
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest tests/screens/test_snapshots.py

# Rebuilds the bundled catalogue from models.dev, or from FROM=api.json.
catalogue: .venv/.app
	$(BIN)/python -m modeldeck.providers.catalog.rebuild $(FROM)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	touch $@ .venv/.app
