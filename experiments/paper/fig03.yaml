# Figure 3: what it takes to saturate a drive with large sequential reads, and with small random ones.
version: 1
name: fig03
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
  depth: 256
matrix:
  engine: [libaio, io_uring]
  rw: [read, randread]
  bs: [128k, 4k]
  threads: [1, 2, 3, 4, 6]
exclude:
  - {rw: read, bs: 4k}
  - {rw: randread, bs: 128k}
plots:
  - {x: threads, y: bandwidth_mib_s, series: engine}
  - {x: threads, y: cpu_cores, series: engine}
