"""The lab: a QEMU machine with emulated NVMe drives, reached like any other host."""
