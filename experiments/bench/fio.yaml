# The same reads through fio, which has a cost of its own for each unit that it accounts for.
version: 1
workload: fio
params: {depth: 256, merge: 64, batch: 64, ios: 100000}
matrix:
  accounting: [grouped, per-read]
  engine: [io_uring-fixed, hitchhike-uring]
baseline: {engine: io_uring-fixed}
expect:
  - metric: instructions_per_io
    of: {engine: io_uring-fixed, accounting: grouped}
    against: {engine: hitchhike-uring}
    at_least: 2.6
