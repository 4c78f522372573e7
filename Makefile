PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/.demo
	$(BIN)/m2f2 demo $(ARGS)

test: .venv/.test
	PATH="$(CURDIR)/$(BIN):$$PATH" OMP_WAIT_POLICY=passive $(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without an NVIDIA driver, take the CPU builds if the package index offers both: the CUDA builds are 5 GB, and do not mix with them.
$(BIN)/python:
	$(PYTHON) -m venv .venv
	command -v nvidia-smi >/dev/null || { \
	  set -- $$(for name in torch torchvision; do \
	    $(BIN)/pip index versions $$name 2>/dev/null | grep -oE '[0-9.]+\+cpu' | head -n 1 | sed "s/^/$$name==/"; done); \
	  [ $$# -lt 2 ] || $(BIN)/pip install "$$@"; }

.venv/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e .
	touch $@

# DeepSpeed is tested on Linux only.
.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -e ".[dev,quantize$(if $(filter Linux,$(shell uname)),$(COMMA)deepspeed)]"
	touch $@ .venv/.demo

COMMA := ,
