# Every engine on the raw drive, and the main ones on ext4 and XFS. The lab has no SPDK, and on one
# CPU the count of io_uring-sqpoll would be that of its polling thread's time slices.
version: 1
workload: reads
params: {depth: 256, merge: 64, batch: 64, ios: 100000}
matrix:
  engine: [psync, threads, posix-aio, libaio, io_uring, io_uring-fixed, io_uring-iopoll,
           io_uring_cmd, io_uring_cmd-iopoll, hitchhike-aio, hitchhike-uring,
           hitchhike-uring-iopoll, auto-aio, auto-uring, liburing, nil]
include:
  - {filesystem: ext4, engine: libaio}
  - {filesystem: ext4, engine: io_uring-fixed}
  - {filesystem: ext4, engine: hitchhike-uring}
  - {filesystem: ext4, engine: auto-aio}
  - {filesystem: ext4, engine: auto-uring}
  - {filesystem: xfs, engine: io_uring-fixed}
  - {filesystem: xfs, engine: hitchhike-uring}
expect:
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, filesystem: none}
    against: {engine: hitchhike-uring}
    at_least: 8  # The aim is 12.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, filesystem: ext4}
    against: {engine: hitchhike-uring}
    at_least: 3  # The aim is 5.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, filesystem: xfs}
    against: {engine: hitchhike-uring}
    at_least: 3  # The aim is 5.
  - metric: instructions_per_io
    of: {engine: libaio, filesystem: none}
    against: {engine: hitchhike-aio}
    at_least: 3.5  # The aim is 4.5.
  - metric: instructions_per_io
    of: {engine: io_uring-iopoll}
    against: {engine: hitchhike-uring-iopoll}
    at_least: 3  # The aim is 6.
  - metric: instructions_per_io
    of: {engine: libaio}
    against: {engine: auto-aio}
    at_least: 3.4  # The aim is 4.5.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, filesystem: none}
    against: {engine: auto-uring}
    at_least: 3.8  # The aim is 4.6.
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, filesystem: ext4}
    against: {engine: auto-uring}
    at_least: 3.8  # The aim is 4.6.
