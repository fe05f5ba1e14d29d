PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
# Tests spend half their time in fsync, so they use memory where 4 GB of it is mounted.
SCRATCH ?= $(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 4e6 { d = "/dev/shm" } END { print d ? d : "/tmp" }')

.PHONY: demo test lint bench chaos contracts

demo: .venv/.run
	rm -rf .demo
	$(BIN)/bardo demo --home .demo

test: .venv/.dev
	scripts/ensure-servers
	scripts/ensure-cluster-tools
	scripts/ensure-browser
	$(BIN)/python -m compileall -q contracts shared services
	TMPDIR=$(SCRATCH) $(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	scripts/ensure-servers
	$(BIN)/python -m compileall -q contracts shared services
	$(BIN)/python -m bench $(PARTS)

chaos: .venv/.dev
	scripts/ensure-servers
	$(BIN)/pytest -q -n 2 --dist worksteal -m long --timeout 1200

contracts: .venv/.dev
	$(BIN)/python -m bardo_contracts.asyncapi > contracts/asyncapi.yaml

.venv/.run: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Bardo needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: .venv/.run
	$(INSTALL) '.[$*]'
	@touch $@
