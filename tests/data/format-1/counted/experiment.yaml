version: 1
name: sample
workload: fio
repeat: 2
params: {device: ssd0, accounting: grouped, batch: 64, runtime: 1s, ramp: 200ms}
matrix:
  engine: [io_uring-fixed, hitchhike-uring]
baseline: {engine: io_uring-fixed}
