# Figures 12c and 12d: queue depth on a file.
# Hitchhike runs in the paper's accounting, grouped, and in that of the baselines.
# The last depth is 1,000: polled reads of a file stall for 30 s, on stock Linux too, once they
# outnumber the 1,023 tags of their queue.
version: 1
name: fig12c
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
matrix:
  engine: [libaio, io_uring, io_uring-fixed, io_uring-iopoll]
  depth: [1, 4, 8, 16, 32, 64, 128, 256, 512, 1000]
include:
  - {engine: hitchhike-uring, accounting: grouped, depth: 1, merge: 1}
  - {engine: hitchhike-uring, accounting: grouped, depth: 4, merge: 2}
  - {engine: hitchhike-uring, accounting: grouped, depth: 8, merge: 4}
  - {engine: hitchhike-uring, accounting: grouped, depth: 16, merge: 4}
  - {engine: hitchhike-uring, accounting: grouped, depth: 32, merge: 4}
  - {engine: hitchhike-uring, accounting: grouped, depth: 64, merge: 8}
  - {engine: hitchhike-uring, accounting: grouped, depth: 128, merge: 16}
  - {engine: hitchhike-uring, accounting: grouped, depth: 256, merge: 32}
  - {engine: hitchhike-uring, accounting: grouped, depth: 512, merge: 64}
  - {engine: hitchhike-uring, accounting: grouped, depth: 1000, merge: 125}
  - {engine: hitchhike-uring, accounting: per-read, depth: 1, merge: 1}
  - {engine: hitchhike-uring, accounting: per-read, depth: 4, merge: 2}
  - {engine: hitchhike-uring, accounting: per-read, depth: 8, merge: 4}
  - {engine: hitchhike-uring, accounting: per-read, depth: 16, merge: 4}
  - {engine: hitchhike-uring, accounting: per-read, depth: 32, merge: 4}
  - {engine: hitchhike-uring, accounting: per-read, depth: 64, merge: 8}
  - {engine: hitchhike-uring, accounting: per-read, depth: 128, merge: 16}
  - {engine: hitchhike-uring, accounting: per-read, depth: 256, merge: 32}
  - {engine: hitchhike-uring, accounting: per-read, depth: 512, merge: 64}
  - {engine: hitchhike-uring, accounting: per-read, depth: 1000, merge: 125}
baseline: {engine: io_uring-fixed, accounting: per-read}
plots:
  - {x: depth, y: read_lat_p99_us, series: engine}
  - {x: iops, y: read_lat_mean_us, series: engine, along: depth}
