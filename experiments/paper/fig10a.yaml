# Figure 10a: one thread on each raw drive. The paper has three: list yours under device.
version: 1
name: fig10a
workload: fio
repeat: 5
host: {scheduler: none, governor: performance, smt: false}
params:
  size: 100GiB
  runtime: 30s
  ramp: 10s
  cpus: auto
  batch: 32
  depth: 512
  merge: 64
matrix:
  device: [ssd0]
  engine: [libaio, io_uring-fixed, io_uring_cmd, spdk, hitchhike-aio, hitchhike-uring]
  accounting: [per-read, grouped]
exclude:
  - {engine: spdk, accounting: grouped}
baseline: {engine: io_uring-fixed}
plots:
  - {x: device, y: iops, series: engine}
