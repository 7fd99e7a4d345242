# The experiment behind cost.svg. Run it with --count-instructions.
version: 1
workload: reads
params: {device: ssd0, iommu: lazy, ios: 50000}
matrix:
  engine: [libaio, io_uring-fixed, auto-uring, hitchhike-aio, hitchhike-uring]
baseline: {engine: io_uring-fixed}
plots:
  - {x: engine, y: instructions_per_io}
