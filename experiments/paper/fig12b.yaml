# Figure 12b: threads on a file. Every engine has Hitchhike's 8 x 96 reads in flight a thread.
version: 1
name: fig12b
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
  merge: 96
matrix:
  engine: [libaio, io_uring, io_uring-fixed, io_uring-iopoll, hitchhike-uring]
  accounting: [per-read, grouped]
  threads: [1, 2, 3, 4, 5, 6, 7, 8]
exclude:
  - {engine: libaio, accounting: grouped}
  - {engine: io_uring, accounting: grouped}
  - {engine: io_uring-fixed, accounting: grouped}
  - {engine: io_uring-iopoll, accounting: grouped}
baseline: {engine: io_uring-fixed, accounting: per-read}
plots:
  - {x: threads, y: iops, series: engine}
