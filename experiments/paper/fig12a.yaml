# Figure 12a: one thread on a file, on each drive. The paper has three: list yours under device.
# Every engine has Hitchhike's 8 x 96 reads in flight.
version: 1
name: fig12a
workload: fio
repeat: 5
host: {scheduler: none, governor: performance, smt: false}
params:
  filesystem: ext4
  size: 100GiB
  runtime: 30s
  ramp: 10s
  cpus: auto
  batch: 32
  depth: 768
  merge: 96
matrix:
  device: [ssd0]
  engine: [libaio, io_uring, io_uring-fixed, io_uring-iopoll, hitchhike-uring]
  accounting: [per-read, grouped]
baseline: {engine: io_uring-fixed}
plots:
  - {x: device, y: iops, series: engine}
