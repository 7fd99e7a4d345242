# Does it pay to have kernel workers issue every request? (io_uring thesis, 4.2.4)
# They can use an idle CPU, and they cost more per read: see both iops and iops_per_core.
version: 1
name: forced-async
workload: reads
repeat: 3
params:
  device: ssd0
  cpus: 0-1             # gives the lab VM a second CPU; the workers are not bound by it
  runtime: 1s
  ramp: 250ms
  registered_files: true      # as Hitchhike has them by default
  registered_buffers: true
matrix:
  engine: [io_uring, hitchhike-uring]
  force_async: [false, true]
  depth: [1, 256]
baseline: {force_async: false}
plots:
  - {x: force_async, y: iops, series: engine}
  - {x: force_async, y: iops_per_core, series: engine}
