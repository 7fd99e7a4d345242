# When should the drive run a step? (SODE) On the lab's model only. This formats the drive.
# Each lookup starts by itself, and so stands for one of the paper's threads.
version: 1
name: chain-offload
workload: lookups
repeat: 1
params: {levels: 6, fanout: 3, merge: 1, operations: 1000}
matrix:
  drive_model: [optane, {like: optane, link: 0}, {like: optane, cores: 1}, nand]
  place: [host, device, select]
  in_flight: [1, 4, 12]
include:
  - {drive_model: optane, place: library, in_flight: 12, padding: 380}
  - {drive_model: optane, place: device, in_flight: 12, padding: 380}
  - {drive_model: optane, place: select, in_flight: 12, padding: 380}
plots:
  - {x: in_flight, y: ops_per_second, series: place}
  - {x: in_flight, y: lat_p99_us, series: place}
