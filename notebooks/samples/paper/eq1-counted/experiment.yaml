# eq1.yaml of experiments/paper, as `hitchhike reproduce` fitted it.
version: 1
name: eq1.quick
workload: fio
repeat: 1
host: {scheduler: none}
params: {device: ssd0, filesystem: ext4, size: 64MiB, runtime: 400ms, ramp: 100ms, cpus: auto, batch: 32, depth: 768, ios: 12288}
matrix:
  engine: [io_uring, hitchhike-uring]
  accounting: [per-read, grouped]
  merge: [1, 4, 64]
exclude:
- {engine: io_uring, accounting: grouped}
baseline: {engine: io_uring, accounting: per-read}
plots:
- {x: merge, y: iops, series: engine}
