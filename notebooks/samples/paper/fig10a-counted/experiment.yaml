# fig10a.yaml of experiments/paper, as `hitchhike reproduce` fitted it.
version: 1
name: fig10a.quick
workload: fio
repeat: 1
host: {scheduler: none}
params: {size: 64MiB, runtime: 400ms, ramp: 100ms, cpus: auto, batch: 32, depth: 512, merge: 64, ios: 12288}
matrix:
  device: [ssd0]
  engine: [libaio, io_uring-fixed, io_uring_cmd, spdk, hitchhike-aio, hitchhike-uring]
  accounting: [per-read, grouped]
exclude:
- {engine: spdk, accounting: grouped}
baseline: {engine: io_uring-fixed}
plots:
- {x: device, y: iops, series: engine}
