# What does nginx gain from the bridge, and from ChainIO's way of putting every call in a ring?
# Modelled. This formats the drive.
version: 1
workload: serve
params: {drive_model: nand, files: 2000, operations: 2000}
matrix:
  file_size: [4k, 32k]
  bridge: [false, true, all]
collect: [bpftrace]
baseline: {bridge: false}
plots:
  - {x: file_size, y: ops_per_second, series: bridge}
  - {x: file_size, y: lat_p99_us, series: bridge}
