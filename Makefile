# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-oldest test-gpu bench bench-calls bench-gpu stress

demo: .venv/demo.installed
	$(BIN)/python examples/penguins.py

test: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n logical --maxprocesses 4

# With each dependency at the lowest version that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv .venv/oldest
	sed -n 's/^    "\([a-z-]*\)>=\(.*\)",$$/\1==\2/p; s/^dask = .*>=\(.*\)"]$$/dask==\1/p' \
		pyproject.toml > .venv/oldest/pins.txt
	.venv/oldest/bin/pip install --quiet --constraint .venv/oldest/pins.txt --editable ".[test]"
	.venv/oldest/bin/pytest -q -n logical --maxprocesses 4

# On a GPU where there is one, and otherwise in Triton's interpreter.
test-gpu: .venv/test-gpu.installed
	$(BIN)/pytest -q -n logical --maxprocesses 8 --device cuda tests/test_shards.py tests/gpu

bench-gpu: .venv/bench-gpu.installed
	$(BIN)/python -m benchmarks.gpu $(ARGS)

bench: .venv/bench.installed
	$(BIN)/python -m benchmarks $(ARGS)

bench-calls: .venv/bench.installed
	$(BIN)/python -m benchmarks.calls $(ARGS)

stress: .venv/test.installed
	$(BIN)/python -m benchmarks.stress $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
