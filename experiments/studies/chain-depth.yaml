# How much does a lookup gain when its steps run in the driver, or on the drive? (XRP and SODE)
# On the lab's model. For a real drive, remove drive_model. This formats the drive.
version: 1
name: chain-depth
workload: lookups
repeat: 1
params: {drive_model: optane, fanout: 3, operations: 1000}
matrix:
  place: [library, host, select]
  engine: [psync, io_uring-fixed, hitchhike-uring]
  levels: [1, 3, 6]
  in_flight: [1, 12]
plots:
  - {x: levels, y: lat_mean_us, series: place}
  - {x: levels, y: ops_per_second, series: place}
