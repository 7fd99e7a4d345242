.PHONY: test-compat

test-compat: setup ## Compare liburing's, libaio's and fio's own checks on stock, patched and merging kernels
	$(PYTEST) -s -m slow tests/apps/test_compat.py
