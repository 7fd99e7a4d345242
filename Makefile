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
.PHONY: help setup packages venv demo

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 18

setup: packages venv ## Install the Debian packages, and the Python ones in .venv

packages:
	@scripts/install-packages.sh

venv: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt | packages
	@$(SYSTEM_PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "Error: Hitchhike needs Python 3.11 or later, and $(SYSTEM_PYTHON) is older." >&2; \
		echo "  On Ubuntu 22.04: sudo apt-get install python3.11-venv; make SYSTEM_PYTHON=python3.11 $(MAKECMDGOALS)" >&2; \
		exit 2; }
	@echo "Installing the Python packages in $(VENV)" >&2
	@$(SYSTEM_PYTHON) -m venv $(VENV)
	@$(PYTHON) -m pip install --quiet --constraint constraints.txt --editable '.[dev]' >&2
	@touch $@

demo: setup ## Compare the engines on the lab VM
	@$(VENV)/bin/hitchhike demo

# Linters

.PHONY: lint lint-python lint-shell lint-ansible checkpatch

lint: lint-python lint-shell checkpatch lint-ansible ## Run the linters alone

lint-python: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

lint-shell: setup
	shellcheck $(SHELL_SCRIPTS)

lint-ansible: setup
	cd ansible && PATH="$(abspath $(VENV))/bin:$$PATH" ansible-lint -q --project-dir . *.yml </dev/null

checkpatch: setup
	$(DEV) checkpatch

# Tests

.PHONY: test test-all test-unit test-kernel test-series test-compat test-provision test-variants \
	test-manual test-distributions test-reproduce test-trace test-studies test-graph test-btree test-rocksdb \
	test-model test-bridge

test: lint ## Run the linters and the tests, those on the lab VM included
	$(PYTEST) $(SPREAD) -m 'not slow' tests
	$(PYTEST) $(SPREAD) -m 'not slow' kernel/tests

test-all: test test-kernel test-series test-model ## Run every suite, which takes hours
	$(PYTEST) -m slow tests

test-unit: setup ## Run the platform's tests that build and boot nothing
	$(PYTEST) tests/unit

test-kernel: setup ## Run every fault test on the debug kernel
	$(PYTEST) -n 2 --dist worksteal kernel/tests --kernel debug

test-series: setup ## Check that each kernel patch builds, as modules too, and on trixie's source
	$(PYTEST) kernel/tests/check_series.py

test-compat: setup ## Compare liburing's, libaio's and fio's own checks on stock, patched and merging kernels
	$(PYTEST) -s -m slow tests/apps/test_compat.py

test-provision: setup ## Provision a Debian VM that boots through GRUB, and break its boots
	$(PYTEST) tests/provision --ignore-glob '*/test_manual_*' --ignore-glob '*/test_distribution_*'

test-manual: setup ## Type the manual's commands, on the lab VM and a server VM
	$(PYTEST) tests/provision/test_manual_*.py

test-distributions: setup ## As root, provision from fresh build hosts: Debian 12, 13 under UEFI, and Ubuntu's stand-ins
	$(PYTEST) -s tests/provision/test_distribution_*.py

test-variants: setup ## Build and run the example with a kernel of its own, which takes a whole build
	$(PYTEST) -m slow tests/system/test_own_kernels.py

test-reproduce: setup ## Run all of `reproduce --quick` on the lab VM, and its slower tests
	$(PYTEST) tests/system/test_reproduce.py

test-model: setup ## Hold the modelled drives to their figures, and run the quick fault tests on nand
	$(PYTEST) -s tests/system/test_modelled_drive.py
	$(PYTEST) $(SPREAD) -m 'not slow' kernel/tests --drive-model nand

test-trace: setup ## Test the timing and bpftrace collectors on the tracing kernel
	$(PYTEST) tests/trace --deselect tests/trace/test_studies.py::test_a_study_runs_as_shipped

test-studies: setup ## Run each of experiments/studies on the lab VM
	$(PYTEST) tests/trace/test_studies.py

test-graph: setup ## Test the graph engine under the sanitizers too, and on larger graphs
	$(PYTEST) tests/graph

test-btree: setup ## Run the B-tree under the sanitizers, on a failing drive, and at ten times the lab's size
	$(PYTEST) -m slow tests/btree

test-rocksdb: setup ## Test the RocksDB plugin under the sanitizers too, and on every lab kernel
	$(PYTEST) tests/rocksdb

test-bridge: setup ## Test transfers and the bridge on a stock kernel too, and under the sanitizers
	$(PYTEST) tests/apps/test_transfers.py tests/apps/test_bridge.py tests/apps/test_servers.py

# Benchmarks

.PHONY: bench bench-platform bench-results

bench: setup ## Count instructions per read against the targets; ONLY='raw fio' picks cases
	@$(PYTHON) scripts/bench.py --only '$(ONLY)'

bench-platform: setup ## Time --help, planning and the runner's overhead against the targets
	@$(PYTHON) scripts/bench_platform.py --only '$(ONLY)'

bench-results: setup ## Time the loading, showing and plotting of long runs against the targets
	@$(PYTHON) scripts/bench_results.py

# Editing the kernel

.PHONY: kernel-tree kernel-build kernel-boot kernel-export

kernel-tree: setup ## Apply the series to a git tree, and print its path
	@$(DEV) tree

kernel-build: setup ## Build that tree as it stands, and print the bzImage's path
	@$(DEV) build --flavor $(FLAVOR)

kernel-boot: setup ## Build that tree and log in to it in a lab VM, or run CMD='...' there
	@$(DEV) boot --flavor $(FLAVOR)

kernel-export: setup ## Write that tree's commits back to kernel/patches
	@$(DEV) export
