# Equation 1: the speed-up over io_uring on a file, by the number of reads merged.
version: 1
name: eq1
workload: fio
repeat: 5
host: {scheduler: none, governor: performance, smt: false}
params:
  device: ssd0
  filesystem: ext4
  size: 100GiB
  runtime: 30s
  ramp: 10s
  cpus: auto
  batch: 32
  depth: 768
matrix:
  engine: [io_uring, hitchhike-uring]
  accounting: [per-read, grouped]
  merge: [1, 2, 4, 8, 16, 32, 64]
exclude:
  - {engine: io_uring, accounting: grouped}
baseline: {engine: io_uring, accounting: per-read}
plots:
  - {x: merge, y: iops, series: engine}
