# Each target sets up what it needs, from Python 3.11 or later. Pass options as ARGS="...".

VENV ?= .venv
BIN := $(VENV)/bin
WORKERS ?= 2
MARKED ?= not slow
export OPENBLAS_NUM_THREADS ?= 1
PEERS := tests/benchmarks/peers
FLOORS := $(VENV)-floors
# Between them, these use every dependency but deltalake. Trino's driver only fails to connect, since its server starts slowly.
AT_THE_FLOORS := -k "not firebird and not clickhouse and not thousand and not (trino and not password)" \
	tests/install/test_help.py tests/sources/test_values.py tests/sources/test_files.py::test_values \
	tests/sources/test_mysql.py tests/sources/test_connect.py::test_errors_quote_no_password \
	tests/serve/test_exposition.py tests/serve/test_access.py tests/stats/test_detectors.py \
	exporter/drift_exporter/addons/expected_error/boosting.py \
	tests/report/test_report.py tests/stack/test_inbox.py \
	tests/sources/test_buckets.py::test_every_key_is_listed_before_a_finding_starts \
	tests/serve/test_commands.py::test_serve_waits_for_its_database_and_says_each_fault_once
OF_ALERTS := tests/stack/test_rules.py tests/stack/test_messages.py tests/stack/test_receivers.py

# The first installed Python whose version is at least 3.11 and under $(1).
find_python = $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < ($(1)))' 2>/dev/null \
	&& echo $$python && break; done)
PYTHON ?= $(or $(call find_python,4$(comma)),$(error Python 3.11 or later is needed))
# NannyML does not install on 3.13.
PEER_PYTHON ?= $(or $(call find_python,3$(comma) 13),$(error The peers need Python 3.11 or 3.12))
comma := ,
STACK ?= $(shell command -v prometheus >/dev/null \
	&& { command -v alertmanager || command -v prometheus-alertmanager; } >/dev/null && echo --stack)
PREVIEW := preview/build
PREVIEW_SOURCES := preview/build.js $(wildcard preview/src/*)
# Without Node, the tests of what the dashboards show are skipped.
DASHBOARDS_AS_TEXT := $(if $(shell command -v npm),$(PREVIEW)/text.cjs)

.PHONY: help demo test test-all test-floors test-alerts lint generate dashboards-preview bench alert-quality peers \
	constraints

help:
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' Makefile

demo: $(VENV)/.has-runtime ## simulate a help desk and serve its findings, with their messages if possible
	$(BIN)/drift-exporter demo $(if $(findstring --no-serve,$(ARGS)),,$(STACK)) $(ARGS)

test: $(VENV)/.has-dev ## run the quick tests, against the real servers that are installed
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup -m "$(MARKED)" $(ARGS)

test-all: $(DASHBOARDS_AS_TEXT) ## the same, with the slow tests: Trino, the whole stack, the dashboards, the soak and the simulations
	$(MAKE) test MARKED=

test-floors: MARKED =
test-floors: $(FLOORS)/.has-floors ## run some tests on the lowest declared version of each dependency
	PYTHONPATH=$(CURDIR)/exporter $(FLOORS)/bin/pytest -n $(WORKERS) --dist loadgroup -m "$(MARKED)" \
		-W ignore::DeprecationWarning $(or $(ARGS),$(AT_THE_FLOORS))

test-alerts: ## run the tests of rules and messages, on the Prometheus and Alertmanager that are first on PATH
	$(MAKE) test MARKED= ARGS='$(OF_ALERTS) $(ARGS)'

generate: $(VENV)/.has-dev ## rewrite the files that come from the code
	$(BIN)/python -W ignore -m scripts.build_dashboards
	$(BIN)/python -m scripts.build_docs
	$(BIN)/drift-exporter schema > exporter/drift.schema.json
	UPDATE_GOLDEN=1 $(BIN)/pytest -q tests/serve/test_exposition.py -k sqlite

dashboards-preview: $(VENV)/.has-dev $(PREVIEW)/page.js ## draw the dashboards into screenshots/preview, with Node and Chromium
	$(BIN)/python -m tests.dashboards $(ARGS)

lint: $(VENV)/.has-dev ## check style and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.has-dev peers ## time the exporter beside NannyML and Evidently
	@$(BIN)/python -m tests.benchmarks $(ARGS)

alert-quality: $(VENV)/.has-dev ## count false and missed alerts in seeded simulations
	@$(BIN)/python -m tests.benchmarks.alert_quality $(ARGS)

peers: .venv-nannyml/.has-peer .venv-evidently/.has-peer

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

$(VENV)/.has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	@touch $(VENV)/.has-runtime $@

$(FLOORS)/.has-floors: pyproject.toml | $(VENV)/.has-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(FLOORS)
	$(BIN)/uv pip install --quiet --python $(FLOORS) --resolution lowest-direct --only-binary :all: \
		-r pyproject.toml --extra cloud --extra delta --extra estimate --extra mysql --extra trino
	$(BIN)/uv pip install --quiet --python $(FLOORS) -c constraints.txt firebird-driver httpx hypothesis pytest-xdist
	@touch $@

preview/node_modules/.has-text: preview/package-lock.json
	cd preview && npm ci --omit=dev
	@touch $@

preview/node_modules/.has-page: preview/package-lock.json
	cd preview && npm ci
	@touch preview/node_modules/.has-text $@

$(PREVIEW)/text.cjs: preview/node_modules/.has-text $(PREVIEW_SOURCES)
	cd preview && node build.js text

$(PREVIEW)/page.js: preview/node_modules/.has-page $(PREVIEW_SOURCES)
	cd preview && node build.js page

.venv-%/.has-peer: $(PEERS)/%.txt
	$(PEER_PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-deps -r $<
	@touch $@

PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command 'make constraints'

constraints: | $(BIN)/pip ## pin new dependencies; ARGS=--upgrade moves the old pins too
	$(BIN)/pip install --quiet uv
	$(PIN) pyproject.toml --extra dev -o constraints.txt $(ARGS)
	$(PIN) $(PEERS)/nannyml.in -o $(PEERS)/nannyml.txt $(ARGS)
	$(PIN) $(PEERS)/evidently.in -o $(PEERS)/evidently.txt $(ARGS)
