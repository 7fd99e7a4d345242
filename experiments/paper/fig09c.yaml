# Figures 9c, 9d and 11a to 11c: queue depth on the raw drive.
# Hitchhike runs in the paper's accounting, grouped, and in that of the baselines.
version: 1
name: fig09c
workload: fio
repeat: 5
host: {scheduler: none, governor: performance, smt: false}
params:
  device: ssd0
  size: 100GiB
  runtime: 30s
  ramp: 10s
  cpus: auto
  batch: 32
matrix:
  engine: [libaio, io_uring-fixed, io_uring_cmd, spdk]
  depth: [1, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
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
  - {engine: hitchhike-uring, accounting: grouped, depth: 1024, merge: 128}
  - {engine: hitchhike-uring, accounting: per-read, depth: 1, merge: 1}
  - {engine: hitchhike-uring, accounting: per-read, depth: 4, merge: 2}
  - {engine: hitchhike-uring, accounting: per-read, depth: 8, merge: 4}
  - {engine: hitchhike-uring, accounting: per-read, depth: 16, merge: 4}
  - {engine: hitchhike-uring, accounting: per-read, depth: 32, merge: 4}
  - {engine: hitchhike-uring, accounting: per-read, depth: 64, merge: 8}
  - {engine: hitchhike-uring, accounting: per-read, depth: 128, merge: 16}
  - {engine: hitchhike-uring, accounting: per-read, depth: 256, merge: 32}
  - {engine: hitchhike-uring, accounting: per-read, depth: 512, merge: 64}
  - {engine: hitchhike-uring, accounting: per-read, depth: 1024, merge: 128}
baseline: {engine: io_uring-fixed, accounting: per-read}
plots:
  - {x: depth, y: iops, series: engine}
  - {x: depth, y: cpu_cores, series: engine}
  - {x: depth, y: read_lat_p99_us, series: engine}
