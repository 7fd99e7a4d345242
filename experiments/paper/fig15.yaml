# Figure 15, with our B-tree in place of LeanStore. Keys are uniform, except in YCSB D.
version: 1
name: fig15
workload: btree
repeat: 5
host: {scheduler: none, governor: performance, smt: false}
params:
  device: ssd0
  records: 8388608
  page_fill: 50  # The store is then 2.15 GiB, larger than every cache.
  distribution: uniform
  insert_order: ordered  # The paper's D is served from memory, as the newest keys lie together.
  threads: 1
  tasks: 126
  batch: 32
  runtime: 30s
  ramp: 10s
  cpus: auto
matrix:
  ycsb: [A, B, C, D, F]
  cache: [256MiB, 512MiB, 1GiB, 2GiB]
  engine: [io_uring, io_uring-fixed, hitchhike-uring]
exclude:
  - {engine: io_uring-fixed, cache: 2GiB}  # More than it can register.
baseline: {engine: io_uring}
plots:
  - {x: cache, y: ops_per_second, series: engine}
