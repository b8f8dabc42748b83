PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test lint bench setup setup-dev pins

run: setup
	@$(BIN)/python manage.py serve $(ARGS)

test: setup-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: setup-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file client/pyproject.toml
	$(BIN)/lint-imports

bench: setup-dev
	$(BIN)/python -m bench $(ARGS)

setup: .venv/requirements.txt

setup-dev: setup .venv/requirements-dev.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tokenbook needs Python 3.11 or later. Name one with PYTHON=.")'
	$(PYTHON) -m venv .venv

# The copy records what is installed.
.venv/%.txt: %.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@cp $< $@

# Run it after changing the dependencies in pyproject.toml.
pins: setup-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command 'make pins' \
		pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command 'make pins' \
		pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt
