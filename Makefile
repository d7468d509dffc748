PYTHON ?= python3
BIN := .venv/bin

AGENTS ?= claude codex gemini opencode
NPM_claude := @anthropic-ai/claude-code@2.1.358
NPM_codex := @openai/codex@0.177.3
NPM_gemini := @google/gemini-cli@0.72.0
NPM_opencode := opencode-ai@1.19.5

.PHONY: install demo test test-slow test-fleet test-agents lint bench soak trial manual screenshots

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/pawl demo $(ARGS)

test: install
	$(BIN)/pytest --numprocesses=3 -m "not slow" $(ARGS)

# The exhaustive tests, which would take `make test` past three minutes.
test-slow: install
	$(BIN)/pytest --numprocesses=3 -m slow $(ARGS)

# The tests that use the database, again on PostgreSQL; and a fleet of real workers.
test-fleet: install
	$(BIN)/python -m tests.support.postgres $(BIN)/pytest --numprocesses=3 -m "database or fleet" $(ARGS)

# The real agent programs, against a scripted model server and cut off from every network.
test-agents: install
	$(foreach name,$(AGENTS),tests/agents/install $(name) $(or $(NPM_$(name)),$(error AGENTS: no program is called $(name))) &&) \
	tests/agents/offline PAWL_TEST_AGENTS="$(AGENTS)" $(BIN)/pytest --numprocesses=2 tests/agents $(ARGS)

# Loading Django's settings makes a PAWL_HOME, so the checks get one of their own.
lint: export PAWL_HOME := $(CURDIR)/.venv/lint-home
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/python manage.py makemigrations --check --dry-run

screenshots: install
	$(BIN)/python -m tests.browser.gallery $(ARGS)

bench: install
	$(BIN)/python -m tests.benchmarks $(ARGS)

# kill -9 at every durable write; each outage at each step; many random histories for the captain; then the API.
soak: install .venv/fuzzer/bin/st
	$(BIN)/python -m tests.soak $(ARGS)
	$(BIN)/python -m tests.soak.outages
	PAWL_EXAMPLES=300 $(BIN)/pytest --timeout=0 tests/control/captain/test_properties.py
	$(BIN)/python -m tests.support.postgres $(BIN)/pytest --capture=no tests/soak/odd_input.py
	tests/agents/offline $(BIN)/python -m tests.soak.fuzz .venv/fuzzer/bin/st --max-examples=25

.venv/fuzzer/bin/st: .venv/installed
	$(PYTHON) -m venv .venv/fuzzer
	.venv/fuzzer/bin/pip install --quiet schemathesis==4.32.5
	touch $@

# Five real projects, each through an experiment and a mission to a merged pull request. It downloads them.
trial: install
	$(BIN)/python -m tests.trial $(ARGS)

# The examples of the README, the tutorial and the how-tos, each from an empty folder or a clone of the last commit.
manual: install
	$(BIN)/python -m tests.manual $(ARGS)
