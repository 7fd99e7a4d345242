# `select` beside the two places that it chooses between, on a drive with one core.
# The paddings make steps of about 0.6, 1.6, 2.6 and 4.4 microseconds there.
version: 1
workload: lookups
params: {drive_model: {like: optane, cores: 1}, levels: 6, fanout: 3, operations: 1536}
matrix:
  padding: [0, 100, 200, 380]
  in_flight: [1, 4, 12, 128]
  place: [host, device, select]
include: # A request for each lookup keeps the host busy with other things than steps.
  - {padding: 380, in_flight: 12, merge: 1, place: host}
  - {padding: 380, in_flight: 12, merge: 1, place: device}
  - {padding: 380, in_flight: 12, merge: 1, place: select}
