# Figure 13: the time to submit a read, and to take its interrupt.
# batch, merge and reap are capped at depth, so each submission is all that is in flight, and
# completes before the next begins. The paper does that here alone, to keep interrupts out of it.
version: 1
name: fig13
workload: fio
repeat: 5
host: {scheduler: none, governor: performance, smt: false}
params:
  device: ssd0
  size: 100GiB
  runtime: 10s  # Shorter than elsewhere: with their traced twins, there are 128 cells.
  ramp: 2s
  cpus: auto
  batch: 128
  merge: 128
  reap: 128
matrix:
  filesystem: [none, ext4]
  engine: [libaio, io_uring-fixed, hitchhike-uring]
  accounting: [per-read, grouped]
  depth: [1, 2, 4, 8, 16, 32, 64, 128]
exclude:
  - {engine: libaio, accounting: grouped}
  - {engine: io_uring-fixed, accounting: grouped}
baseline: {engine: io_uring-fixed, accounting: per-read}
collect: [timing]
plots:
  - {x: depth, y: submit_ns_per_io, series: engine}
  - {x: depth, y: irq_ns_per_io, series: engine}
