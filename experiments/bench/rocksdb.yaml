# MultiGets of 64 keys, in a database of one table and of many.
version: 1
workload: rocksdb
params: {records: 1000000, operations: 32000, batch: 64, cache: 1MiB}
matrix:
  files: [1, 16, 64]
  engine: [posix, io_uring, hitchhike-uring]
baseline: {engine: posix}
expect:
  - metric: instructions_per_op
    of: {engine: posix, files: 1}
    against: {engine: hitchhike-uring}
    at_least: 1.1  # The aim is 1.3.
