.PHONY: test-series

test-series: setup ## Check that each kernel patch builds, as modules too, and on trixie's source
	$(PYTEST) kernel/tests/check_series.py
