PYTHON ?= python3
BIN := .venv/bin
# This marker also tells cudadoctor that .venv is not the environment that the user wants checked.
RUNTIME := .venv/.doctor-only
DEV := .venv/.dev

.PHONY: run test lint demo docs fuzz bench test-gpu test-tools test-stacks test-docker test-windows test-cluster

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
	$(BIN)/python scripts/picture.py

fuzz: $(DEV)
	$(BIN)/python -m pip install -q --disable-pip-version-check atheris
	for parser in elf fatbin expression trace target; do \
	  $(BIN)/python scripts/fuzz.py $$parser -max_total_time=60 -verbosity=0 $(ARGS) || exit 1; \
	done

bench: $(DEV)
	$(BIN)/python -m benchmarks $(ARGS)

test-gpu: $(DEV)
	$(BIN)/pytest -q -rs -m gpu $(ARGS)

test-tools test-stacks test-docker test-windows test-cluster: test-%: $(DEV)
	$(BIN)/pytest -q -rs -m $* $(ARGS)

$(RUNTIME): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	@touch $@

$(DEV): $(RUNTIME)
	$(BIN)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@
