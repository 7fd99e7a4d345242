# Why do the ring options matter? Kernel events per read, from bpftrace. (io_uring thesis, 4.1 to 4.4)
# Each cell runs twice: traced for its counts, and untraced for its throughput.
version: 1
name: events
workload: reads
params:
  device: ssd0
  cpus: 0-1
  runtime: 1s
  ramp: 250ms
  registered_files: true      # as Hitchhike has them by default
  registered_buffers: true
matrix:
  engine: [io_uring, hitchhike-uring]
  force_async: [false, true]
include:
  - {engine: io_uring, taskrun: interrupt}
  - {engine: io_uring, taskrun: coop}
  - {engine: io_uring, sqpoll: true}
  - {engine: hitchhike-uring, sqpoll: true}
collect: [bpftrace]
plots:
  - {x: sqpoll, y: syscalls_per_io, series: engine, where: {force_async: false, taskrun: defer}}
  - {x: force_async, y: context_switches_per_io, series: engine, where: {sqpoll: false, taskrun: defer}}
