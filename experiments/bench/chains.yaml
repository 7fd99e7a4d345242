# What a lookup costs in each place. The library's loop tries both sizes of request.
version: 1
workload: lookups
params: {drive_model: instant, levels: 6, in_flight: 128, operations: 12800}
matrix:
  place: [library, host, device]
  merge: [64, 128]
include:
  - {place: host, merge: 128, levels: 3}
  - {place: host, merge: 128, filesystem: ext4}
  - {place: library, merge: 128, filesystem: ext4}
  - {place: library, merge: 128, engine: io_uring-fixed}
  - {place: library, in_flight: 1, operations: 500}
  - {place: library, in_flight: 1, operations: 500, engine: io_uring-fixed}
  - {place: library, in_flight: 1, operations: 500, engine: psync}
  - {place: host, in_flight: 1, operations: 500}
