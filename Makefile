# Only the folder that `make gpu-kit` packs has this file.
-include kit.mk
PYTHON ?= $(if $(KIT_PYTHON),python$(KIT_PYTHON),python3)
BIN := .venv/bin
# This marker also tells cudadoctor that .venv is not the environment that the user wants checked.
RUNTIME := .venv/.doctor-only
DEV := .venv/.dev
TARGET := $(if $(FOR_PYTHON),--python $(FOR_PYTHON)) $(if $(MACHINE),--machine $(MACHINE))

.PHONY: run test lint demo docs builds pins fuzz bench bundle gpu-kit test-gpu test-tools test-stacks test-docker test-windows test-cluster

run: $(RUNTIME)
	@$(BIN)/cudadoctor check $(ARGS)

test: $(DEV)
	$(BIN)/pytest -q -n auto $(ARGS)

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shellcheck cudadoctor/apply/activation/*.sh examples/*.sh examples/*.sbatch .ci/run

demo: $(DEV)
	@bash examples/demo.sh "$(CURDIR)/$(BIN)"

docs: $(DEV)
	$(BIN)/python scripts/rule_reference.py
	$(BIN)/python scripts/rule_names.py

builds: $(DEV)
	$(BIN)/python -m scripts.refresh_builds $(ARGS)

pins: $(DEV)
	$(BIN)/python -m scripts.refresh_pins $(ARGS)

fuzz: $(DEV)
	$(BIN)/python -m pip install -q --disable-pip-version-check atheris
	for parser in elf fatbin expression trace target; do \
	  $(BIN)/python scripts/fuzz.py $$parser -max_total_time=60 -verbosity=0 $(ARGS) || exit 1; \
	done

bench: $(DEV)
	$(BIN)/python -m benchmarks $(ARGS)

bundle: $(RUNTIME)
	$(BIN)/python scripts/bundle.py pyz dist/cudadoctor.pyz $(TARGET)
	$(BIN)/python scripts/bundle.py windows dist/windows/cudadoctor.pyz

gpu-kit: $(RUNTIME)
	$(BIN)/python scripts/bundle.py kit dist/cudadoctor-gpu-tests.tar.gz $(TARGET)

test-gpu: $(DEV)
	$(BIN)/python -m pytest -q -rs -m gpu tests/gpu $(ARGS)

test-tools test-stacks test-docker test-windows test-cluster: test-%: $(DEV)
	$(BIN)/pytest -q -rs -m $* $(ARGS)

ifdef KIT_PYTHON
# A kit has its packages, so it needs neither pip nor a network. The link is relative, so that it can move.
$(DEV):
	@$(PYTHON) -V 2>&1 | grep -qF 'Python $(KIT_PYTHON).' || \
	  { echo 'This kit needs Python $(KIT_PYTHON). Name one with PYTHON=PATH.' >&2; exit 2; }
	$(PYTHON) -m venv --without-pip .venv
	echo ../../../../packages > .venv/lib/python$(KIT_PYTHON)/site-packages/kit.pth
	@touch $(RUNTIME) $@
else
$(RUNTIME): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

$(DEV): $(RUNTIME)
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@
endif
