# Figures 10b to 10d and 11d: threads on the raw drive, with interrupts and with polling.
version: 1
name: fig10b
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
  depth: 512
  merge: 64
matrix:
  engine:
    - libaio
    - io_uring-fixed
    - io_uring-iopoll
    - io_uring-sqpoll
    - io_uring_cmd
    - io_uring_cmd-iopoll
    - spdk
    - hitchhike-aio
    - hitchhike-uring
  accounting: [per-read, grouped]
  threads: [1, 2, 3, 4, 5, 6, 7, 8]
exclude:
  - {engine: libaio, accounting: grouped}
  - {engine: io_uring-fixed, accounting: grouped}
  - {engine: io_uring-iopoll, accounting: grouped}
  - {engine: io_uring-sqpoll, accounting: grouped}
  - {engine: io_uring_cmd, accounting: grouped}
  - {engine: io_uring_cmd-iopoll, accounting: grouped}
  - {engine: spdk, accounting: grouped}
  - {engine: hitchhike-aio, accounting: per-read}
baseline: {engine: io_uring-fixed, accounting: per-read}
plots:
  - {x: threads, y: iops, series: engine}
  - {x: threads, y: cpu_cores, series: engine}
