# fig15.yaml of experiments/paper, as `hitchhike reproduce` fitted it.
version: 1
name: fig15.quick
workload: btree
repeat: 1
host: {scheduler: none}
params: {device: ssd0, records: 65536, page_fill: 50, distribution: uniform, insert_order: ordered, threads: 1, tasks: 126, batch: 32, runtime: 500ms, ramp: 100ms, cpus: auto, operations: 10000}
matrix:
  ycsb: [A, B, C, D, F]
  cache: [2MiB, 8MiB]
  engine: [io_uring, hitchhike-uring]
exclude:
- {engine: io_uring-fixed, cache: 2GiB}
baseline: {engine: io_uring}
plots:
- {x: cache, y: ops_per_second, series: engine}
