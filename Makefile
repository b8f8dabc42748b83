PYTHON ?= python3
BIN = .venv/bin

# Only the JavaScript client needs Node.js. Without it, that client's checks are skipped.
HAS_NODE = $(shell command -v npm >/dev/null && node -p 'parseInt(process.versions.node) >= 20 || ""')

.PHONY: run test lint bench setup setup-dev setup-js messages pins

run: setup
	@$(BIN)/python manage.py serve $(ARGS)

# The tests start hundreds of processes, which need Python's bytecode cache, and often wait for them.
test: setup-dev setup-js
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 4 --dist loadfile $(ARGS)

lint: setup-dev setup-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file client/pyproject.toml
	$(BIN)/lint-imports
	$(if $(HAS_NODE),npm run --silent --prefix client-js lint)

bench: setup-dev setup-js
	$(BIN)/python -m bench $(ARGS)

setup: .venv/requirements.txt

setup-dev: setup .venv/requirements-dev.txt

setup-js:
	@$(if $(HAS_NODE),$(MAKE) --silent client-js/dist,echo 'The JavaScript client is skipped: it needs Node.js 20 or later.')

client-js/node_modules: client-js/package-lock.json
	npm ci --prefix client-js --no-audit --no-fund --loglevel error
	@touch $@

client-js/dist: client-js/node_modules client/src/tokenbook_client/rules.json $(wildcard client-js/src/*.ts client-js/src/*/*.ts)
	npm run --silent --prefix client-js build
	@touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tokenbook needs Python 3.11 or later. Name one with PYTHON=.")'
	$(PYTHON) -m venv .venv

# The copy records what is installed.
.venv/%.txt: %.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@cp $< $@

# Run it after changing text that people read, and again after translating what it lists.
messages: setup
	$(BIN)/python -m tokenbook.catalog

# Run it after changing the dependencies in pyproject.toml.
pins: setup-dev
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command 'make pins' \
		pyproject.toml -o requirements.txt
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command 'make pins' \
		pyproject.toml --extra dev -c requirements.txt -o requirements-dev.txt
