# fig03.yaml of experiments/paper, as `hitchhike reproduce` fitted it.
version: 1
name: fig03.quick
workload: fio
repeat: 1
host: {scheduler: none}
params: {device: ssd0, size: 64MiB, runtime: 400ms, ramp: 100ms, cpus: auto, batch: 32, depth: 256}
matrix:
  engine: [io_uring]
  rw: [read, randread]
  bs: [128k, 4k]
  threads: [1, 2]
exclude:
- {rw: read, bs: 4k}
- {rw: randread, bs: 128k}
plots:
- {x: threads, y: bandwidth_mib_s, series: engine}
- {x: threads, y: cpu_cores, series: engine}
