BIN := .venv/bin
export PYTHON
export ORT_DISABLE_TELEMETRY := 1
# The query is text: make expands nothing in it, and the shell only sees it as a variable.
override Q := $(value Q)
export Q

.PHONY: run test test-integration soak bench lint plugin reference lock setup

run: setup  ## index your memory, show the status, and search for Q="…"
	@scripts/first-run

test: setup
	$(BIN)/pytest -q -n 3 -m "not integration"

test-integration: setup  ## with the agents' clients, browsers, PostgreSQL and service managers; and with many restarts
	$(BIN)/pytest -q -n 2 -m integration

soak: setup  ## the long runs: 300 kills, 100,000 operations, and the fuzzers at length
	SOAK=1 $(BIN)/pytest -q -s tests/test_following.py tests/test_fuzz.py tests/test_text.py tests/test_redact.py \
		tests/test_migrate.py tests/test_upgrades.py tests/soak_scenarios.py tests/soak.py

bench: setup  ## the quick benchmarks, on CORPUS=folder; the first run embeds it and keeps the vectors
	@test -d "$(CORPUS)/projects" || { echo "make bench needs CORPUS=a folder that holds projects/*/memory"; exit 2; }
	$(BIN)/python benchmarks/speed.py "$(CORPUS)" --cache "$${TMPDIR:-/tmp}/bridged-bench-$$(id -u)"

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

plugin: setup  ## write the Claude Code plugin's files again, after a change to the events, the skills or the version
	$(BIN)/python scripts/make_plugin.py

reference: setup  ## write docs/reference again, after a change to a command, a setting, an operation or an MCP tool
	$(BIN)/python scripts/make_reference.py

lock: setup  ## pin the newest versions that pyproject.toml allows
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-annotate --no-header \
		--all-extras --group dev pyproject.toml --output-file requirements.lock

setup: .venv/.ready

.venv/.ready: pyproject.toml requirements.lock
	@scripts/setup
	@touch $@
