PYTHON ?= python3
DATA ?= data
SEEDS ?= 1 2 3 4 5 6 7 8 9 10
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

.PHONY: demo test test-slow test-seeds lint pytest docs bench

# A ten-class SVC from at most 50 rows, then the paper's Gaussian perceptron on two Iris species.
demo: .venv/.ready
	$(BIN)/teachset teach digits --size 50 -o out/digits
	$(BIN)/python examples/iris.py out/iris

# Side by side, since the checks alone would leave a core idle.
test: .venv/.ready-dev
	$(MAKE) -j 2 --output-sync=line lint pytest

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest:
	$(PYTEST) -m "not slow"

# Tests of several seconds each, such as those that start a cluster or run the manual's code.
test-slow: .venv/.ready-dev
	$(PYTEST) -m slow

# A limit on a teacher's error must hold under any seed, or it will fail on another processor.
test-seeds: .venv/.ready-dev
	status=0; for seed in $(SEEDS); do echo "seed $$seed"; $(PYTEST) --seed $$seed || status=1; done; \
	exit $$status

docs: .venv/.ready-dev
	$(BIN)/sphinx-build -q -W --keep-going docs build/docs

# The peers bring JAX, so they get an environment of their own. One core makes every library take one thread.
BENCH := taskset -c 0 .venv-bench/bin/python
bench: .venv-bench/.ready
	for script in compare checks learners imitation condensing misuses sgd shipping appendix taylor_stall; \
	do $(BENCH) benchmarks/$$script.py $(DATA) || exit; done
	for script in sizes sites exact_speed results; do $(BENCH) benchmarks/$$script.py || exit; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.ready: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.ready-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@ .venv/.ready

.venv-bench/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -q -e ".[bench]"
	touch $@
