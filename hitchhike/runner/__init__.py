"""The runner: meets the needs of a plan on a host, runs its trials and records them."""
