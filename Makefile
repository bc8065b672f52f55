# Needs Python 3.11 or later, git and make. Everything else is installed into $(VENV).
PYTHON ?= python3
VENV ?= .venv
DIR ?= .
BIN := $(abspath $(VENV))/bin
INSTALL := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check --prefer-binary -c constraints.txt
# The `claude` extra is large, so it is fetched only where no Claude Code is new enough.
USE := $(VENV)/.has-$(shell claude --version 2>/dev/null | $(PYTHON) -B relay/agents/claude/version.py && echo bot || echo claude)
HINDSIGHT ?= $(VENV)/hindsight
# The oldest that is supported, and the latest.
HINDSIGHT_VERSIONS ?= 0.8.1 1.2.0
# Postgres refuses root, so root runs the server as `nobody`, who cannot read a Python in /root.
HINDSIGHT_PYTHON ?= $(if $(filter 0,$(shell id -u)),/usr/bin/python3,$(PYTHON))
TEMPORAL_CLI ?= $(or $(shell command -v temporal),$(VENV)/temporal/bin/temporal)
GITEA ?= $(or $(shell command -v gitea),$(VENV)/gitea/bin/gitea)
OPENAPI_VERSION := 24.0.0
GITHUB_OPENAPI := $(VENV)/github-openapi-$(OPENAPI_VERSION).json

.PHONY: run init doctor chat test test-install test-hindsight test-browser test-temporal test-forge coverage chaos bench lint

run init doctor: $(USE)
	@"$(BIN)/hermes-router" $@

chat: $(USE)
	@cd "$(patsubst ~/%,$(HOME)/%,$(DIR))" && "$(BIN)/hermes-router" chat

test: $(VENV)/.has-test
	"$(BIN)/pytest" -n auto

test-install: $(VENV)/.has-test
	"$(BIN)/pytest" -n auto -m install tests/test_install.py

test-hindsight: $(VENV)/.has-test $(HINDSIGHT_VERSIONS:%=$(HINDSIGHT)/%/.ready)
	for version in $(HINDSIGHT_VERSIONS); do \
		HINDSIGHT_VENV="$(abspath $(HINDSIGHT))/$$version" "$(BIN)/pytest" -m hindsight $(or $(ONLY),tests/router/features/memory) || exit; \
	done

test-browser: $(VENV)/.has-test $(VENV)/.has-browser
	"$(BIN)/pytest" -n auto -m browser

test-temporal: $(VENV)/.has-test $(VENV)/.has-temporal $(filter $(VENV)/%,$(TEMPORAL_CLI))
	TEMPORAL_CLI="$(abspath $(TEMPORAL_CLI))" "$(BIN)/pytest" -n auto -m temporal $(or $(ONLY),tests/remote tests/relay)

test-forge: $(VENV)/.has-test $(GITHUB_OPENAPI) $(filter $(VENV)/%,$(GITEA))
	GITEA="$(abspath $(GITEA))" GITHUB_OPENAPI="$(abspath $(GITHUB_OPENAPI))" "$(BIN)/pytest" -n 2 -m forge $(or $(ONLY),tests/forges)

coverage: $(VENV)/.has-test
	"$(BIN)/coverage" erase
	"$(BIN)/coverage" run -m pytest -n auto
	"$(BIN)/coverage" combine --quiet
	"$(BIN)/coverage" report

bench: $(VENV)/.has-test
	"$(BIN)/python" -m benchmarks $(ONLY)

chaos: $(VENV)/.has-test
	"$(BIN)/python" -m tests.chaos messages
	"$(BIN)/python" -m tests.chaos files

lint: $(VENV)/.has-test $(VENV)/.has-lint
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

$(VENV)/.has-%: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	@echo "Installing into $(VENV) ..."
	@$(INSTALL) -e ".$(if $(filter bot,$*),,[$*])"
	@touch $@

$(HINDSIGHT)/%/.ready: tests/hindsight-server.txt | $(VENV)/pyvenv.cfg
	@echo "Installing Hindsight $* and an embedding model into $(@D) (over 1 GB) ..."
	@$(HINDSIGHT_PYTHON) -m venv --without-pip "$(@D)"
	@"$(BIN)/python" -m pip --python "$(@D)" install --quiet --disable-pip-version-check --no-compile -r $< "hindsight-api-slim==$*"
	@"$(@D)/bin/hf" download Xenova/all-MiniLM-L6-v2 --quiet --local-dir "$(@D)/model" \
		onnx/model.onnx config.json tokenizer.json tokenizer_config.json special_tokens_map.json
	@touch $@

$(VENV)/temporal/bin/temporal: | $(VENV)/pyvenv.cfg
	@command -v micromamba >/dev/null || { echo "Put Temporal's CLI, or micromamba to install it with, on PATH."; exit 1; }
	@echo "Installing a Temporal server into $(VENV)/temporal (about 600 MB) ..."
	@micromamba create --yes --quiet -p "$(abspath $(VENV))/temporal" -c conda-forge temporalio-cli

$(VENV)/gitea/bin/gitea: | $(VENV)/pyvenv.cfg
	@command -v micromamba >/dev/null || { echo "Put gitea, or micromamba to install it with, on PATH."; exit 1; }
	@echo "Installing Gitea into $(VENV)/gitea (about 370 MB) ..."
	@micromamba create --yes --quiet -p "$(abspath $(VENV))/gitea" -c conda-forge gitea=1.25

$(GITHUB_OPENAPI): | $(VENV)/pyvenv.cfg
	@command -v npm >/dev/null || { echo "Put npm on PATH, to fetch GitHub's API description with."; exit 1; }
	@echo "Fetching GitHub's API description (30 MB) ..."
	@cd "$(VENV)" && npm pack --loglevel=error @octokit/openapi@$(OPENAPI_VERSION) >/dev/null
	@tar -xzOf "$(VENV)/octokit-openapi-$(OPENAPI_VERSION).tgz" package/generated/api.github.com.json >"$@.part"
	@rm "$(VENV)/octokit-openapi-$(OPENAPI_VERSION).tgz" && mv "$@.part" "$@"

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one, as in: make run PYTHON=python3.12")'
	@$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }
