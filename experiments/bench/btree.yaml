# YCSB on the B-tree. Each baseline tries several batches. The last cell shows that memory stays put.
version: 1
workload: btree
params: {records: 524288, cache: 16MiB, distribution: uniform, operations: 50000, tasks: 126, merge: 64}
include:
  - {ycsb: C, engine: hitchhike-uring}
  - {ycsb: C, engine: io_uring, batch: 8}
  - {ycsb: C, engine: io_uring, batch: 16}
  - {ycsb: C, engine: io_uring, batch: 32}
  - {ycsb: C, engine: io_uring, batch: 64}
  - {ycsb: C, engine: io_uring, batch: 126}
  - {ycsb: C, engine: io_uring-fixed, batch: 32}
  - {ycsb: C, engine: io_uring-fixed, batch: 126}
  - {ycsb: C, engine: hitchhike-aio}
  - {ycsb: C, engine: libaio, batch: 32}
  - {ycsb: C, engine: libaio, batch: 126}
  - {ycsb: B, engine: hitchhike-uring}
  - {ycsb: B, engine: io_uring, batch: 32}
  - {ycsb: B, engine: io_uring, batch: 126}
  - {ycsb: A, engine: hitchhike-uring}
  - {ycsb: A, engine: io_uring, batch: 32}
  - {ycsb: A, engine: io_uring, batch: 126}
  - {ycsb: A, engine: hitchhike-uring, records: 5242880}
expect:
  - metric: instructions_per_op
    of: {ycsb: C, engine: io_uring}
    against: {engine: hitchhike-uring}
    at_least: 1.34  # The aim is 2.
