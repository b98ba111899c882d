PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint tutorials gpu

demo: .venv/installed
	$(BIN)/botorch-ict demo

test: .venv/installed
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# Runs the notebooks in full, and saves their outputs.
tutorials: .venv/installed
	TQDM_DISABLE=1 $(BIN)/jupyter execute --inplace tutorials/*.ipynb

# The tests use CUDA wherever it is present; this adds the timings.
gpu: test
	$(BIN)/python benchmarks/speed.py --full --device cuda

.venv/installed: pyproject.toml .ci/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c .ci/constraints.txt -e '.[dev]'
	touch $@
