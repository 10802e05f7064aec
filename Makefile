PYTHON ?= python3
BIN := .venv/bin
# Trust the system's certificates, as pip and Java do, so that installing works behind a company proxy.
export UV_SYSTEM_CERTS ?= 1
UV := $(BIN)/uv

.PHONY: install demo test bench lint docs lock services stop-services

install: .venv/installed
	sh scripts/install-java.sh
	$(BIN)/python -m recsys.assortments.mallet_jars

demo: install
	$(BIN)/recsys demo demo-shop

# Two files at a time, since many tests wait for a scheduler or a JVM. The tests of one file share a shop.
# Tests that train in their own process need the setting that the command line gives OpenMP.
test: install
	$(MAKE) --jobs 2 lint services || { $(MAKE) stop-services; exit 1; }
	GOMP_SPINCOUNT=500 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder; status=$$?; $(MAKE) stop-services; exit $$status

# BENCH takes names, and --scale 0.1 for a quick look.
bench: services
	$(BIN)/python -m benchmarks.peers $(BENCH); status=$$?; $(MAKE) stop-services; exit $$status

services: install
	sh scripts/install-container-linters.sh
	sh scripts/install-chromium.sh
	$(BIN)/python -m scripts.services start

stop-services:
	$(BIN)/python -m scripts.services stop

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python -m scripts.document_settings

lock: | $(UV)
	$(UV) pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock

$(UV):
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml requirements.lock | $(UV)
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --requirement requirements.lock --editable .
	touch $@
