# `make demo` and `make test` set everything up. `make help` lists the rest.

SYSTEM_PYTHON ?= /usr/bin/python3
VENV := .venv
PYTHON := $(VENV)/bin/python -P
PYTEST := $(PYTHON) -m pytest
# Each worker boots VMs of its own, and a VM keeps one core busy.
SPREAD := -n 2 --dist loadfile
DEV := $(PYTHON) scripts/dev.py
FLAVOR ?= lab

SHELL_SCRIPTS = .ci/run $(shell find ansible apps experiments hitchhike kernel scripts tests -name '*.sh')

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help setup packages venv demo test lint lint-python lint-shell checkpatch \
	test-unit test-variants test-kernel bench kernel-tree kernel-build kernel-boot kernel-export

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 18

setup: packages venv ## Install the Debian packages, and the Python ones in .venv

packages:
	@scripts/install-packages.sh

venv: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt | packages
	@echo "Installing the Python packages in $(VENV)" >&2
	@$(SYSTEM_PYTHON) -m venv $(VENV)
	@$(PYTHON) -m pip install --quiet --constraint constraints.txt --editable '.[dev]' >&2
	@touch $@

demo: setup ## Compare the engines on the lab VM
	@$(VENV)/bin/hitchhike demo

test: lint ## Run the linters and the tests, those on the lab VM included
	$(PYTEST) $(SPREAD) -m 'not slow' tests
	$(PYTEST) $(SPREAD) -m 'not slow' kernel/tests

test-unit: setup ## Run the platform's tests that build and boot nothing
	$(PYTEST) tests/unit

test-variants: setup ## Build and run the example with a kernel of its own, which takes a whole build
	$(PYTEST) -m slow tests/system/test_own_kernels.py

test-kernel: setup ## Run every fault test on the debug kernel
	$(PYTEST) -n 2 --dist worksteal kernel/tests --kernel debug

lint: lint-python lint-shell checkpatch ## Run the linters alone

lint-python: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

lint-shell: setup
	shellcheck $(SHELL_SCRIPTS)

checkpatch: setup
	$(DEV) checkpatch

bench: setup ## Count instructions a read against the targets; ONLY='raw fio' picks cases
	@$(PYTHON) scripts/bench.py --only '$(ONLY)'

kernel-tree: setup ## Apply the series to a git tree, and print its path
	@$(DEV) tree

kernel-build: setup ## Build that tree as it stands, and print the bzImage's path
	@$(DEV) build --flavor $(FLAVOR)

kernel-boot: setup ## Build that tree and log in to it in a lab VM, or run CMD='...' there
	@$(DEV) boot --flavor $(FLAVOR)

kernel-export: setup ## Write that tree's commits back to kernel/patches
	@$(DEV) export

include $(wildcard */Makefile.inc */*/Makefile.inc)
