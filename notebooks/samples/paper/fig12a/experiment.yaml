# fig12a.yaml of experiments/paper, as `hitchhike reproduce` fitted it.
version: 1
name: fig12a.quick
workload: fio
repeat: 1
host: {scheduler: none}
params: {filesystem: ext4, size: 64MiB, runtime: 400ms, ramp: 100ms, cpus: auto, batch: 32, depth: 768, merge: 96}
matrix:
  device: [ssd0]
  engine: [libaio, io_uring, io_uring-fixed, io_uring-iopoll, hitchhike-uring]
  accounting: [per-read, grouped]
baseline: {engine: io_uring-fixed}
plots:
- {x: device, y: iops, series: engine}
