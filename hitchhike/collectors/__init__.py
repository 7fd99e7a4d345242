"""Collectors: what is recorded about a host, beside what the workload reports."""
