# One lookup at a time, on the modelled drive that stands for the papers'.
version: 1
workload: lookups
params: {drive_model: optane, levels: 6, fanout: 3, in_flight: 1, operations: 500}
matrix:
  place: [library, host, select]
  engine: [hitchhike-uring, io_uring-fixed, psync]
