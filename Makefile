PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/pawl demo $(ARGS)

test: install
	$(BIN)/pytest --numprocesses=3 $(ARGS)

# Loading Django's settings makes a PAWL_HOME, so the checks get one of their own.
lint: export PAWL_HOME := $(CURDIR)/.venv/lint-home
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python manage.py makemigrations --check --dry-run

bench: install
	$(BIN)/python -m tests.benchmarks $(ARGS)
