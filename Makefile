PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint deploy

demo: $(VENV)/.hark
	@$(VENV)/bin/hark demo

test: $(VENV)/.dev
	$(VENV)/bin/pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

deploy: $(VENV)/.hark
	$(VENV)/bin/python -m infra.deploy $(ARGS)

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Hark needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.hark: pyproject.toml constraints.txt | $(VENV)/bin/pip
	@echo "Installing Hark into $(VENV)"
	@$(VENV)/bin/pip install --quiet --no-compile --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/bin/pip
	@echo "Installing Hark and its development tools into $(VENV)"
	@$(VENV)/bin/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.hark
