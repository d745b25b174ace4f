# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
# For the peers that do not run on 3.15. pyenv needs to be told, because of .python-version.
OLDER_PYTHON ?= PYENV_VERSION=3.13 python3.13

.PHONY: demo test test-arm test-gpu bench bench-calls bench-gpu stress

demo: .venv/demo.installed
	$(BIN)/python examples/penguins.py

test: .venv/test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n logical --maxprocesses 4

# On a GPU where there is one, and otherwise in Triton's interpreter.
test-gpu: .venv/test-gpu.installed
	$(BIN)/pytest -q -n logical --maxprocesses 8 --device cuda tests/backends/test_shards.py tests/backends/gpu

# The CPU's kernels on an emulated ARM core. It needs micromamba and qemu-aarch64-static.
ARM := $(abspath .venv/arm)
test-arm: $(ARM)/installed
	KENTROID_EXAMPLES=15 \
	PYTHONPATH=src:$(ARM)/packages LD_LIBRARY_PATH=$(ARM)/lib NUMBA_CPU_NAME=neoverse-n1 \
	qemu-aarch64-static -cpu neoverse-n1 -L $(ARM)/aarch64-conda-linux-gnu/sysroot $(ARM)/bin/python \
	-m pytest -q tests/backends/cpu/test_kernels.py

$(ARM)/installed: | $(BIN)/python
	micromamba create --quiet --yes --prefix $(ARM) --platform linux-aarch64 --channel conda-forge \
	python=3.14 libstdcxx libgomp sysroot_linux-aarch64
	$(BIN)/python -m pip install --quiet --target $(ARM)/packages --python-version 3.14 \
	--platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 --only-binary :all: \
	numba scikit-learn pandas pyarrow rich pytest hypothesis
	touch $@

bench-gpu: .venv/bench-gpu.installed
	$(BIN)/python -m benchmarks.gpu $(ARGS)

bench: .venv/bench.installed .venv/older/installed
	$(BIN)/python -m benchmarks $(ARGS)

bench-calls: .venv/bench.installed .venv/older/installed
	$(BIN)/python -m benchmarks.calls $(ARGS)

stress: .venv/test.installed
	$(BIN)/python -m benchmarks.stress $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

.venv/older/installed: pyproject.toml | $(BIN)/python
	$(OLDER_PYTHON) -m venv .venv/older
	$(BIN)/python -m pip --python .venv/older install --quiet --group bench-older
	touch $@
