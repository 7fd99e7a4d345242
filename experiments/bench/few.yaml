# What holding costs a program with too few reads in flight for it, submitted one at a time.
version: 1
workload: reads
repeat: 5
params: {batch: 1, ios: 20000}
matrix:
  engine: [libaio, io_uring-fixed]
  depth: [1, 15]
  auto_merge: [false, hold]
expect:
  - {metric: instructions_per_io, of: {auto_merge: hold}, against: {auto_merge: false}, at_most: 1.05}
