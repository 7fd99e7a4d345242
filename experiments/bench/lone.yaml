# One read in flight: what Hitchhike costs where it has nothing to merge.
version: 1
workload: reads
repeat: 3
params: {depth: 1, ios: 20000}
matrix:
  engine: [libaio, io_uring-fixed, auto-aio, auto-uring, hitchhike-aio, hitchhike-uring]
expect:
  - metric: instructions_per_io
    of: {engine: auto-aio}
    against: {engine: libaio}
    at_most: 1.05
  - metric: instructions_per_io
    of: {engine: auto-uring}
    against: {engine: io_uring-fixed}
    at_most: 1.05
  - metric: instructions_per_io
    of: {engine: hitchhike-aio}
    against: {engine: libaio}
    at_most: 1.1
  - metric: instructions_per_io
    of: {engine: hitchhike-uring}
    against: {engine: io_uring-fixed}
    at_most: 1.1
