# When should the kernel finish a completed request? (io_uring thesis, 4.1)
# `interrupt` costs an inter-processor interrupt only where the drive's interrupt lands on another
# CPU than the program's. On a drive with fewer queues than CPUs, make `cpus` an axis of one CPU
# that has an NVMe vector and one that has none.
version: 1
name: task-work
workload: reads
repeat: 3
params:
  device: ssd0
  runtime: 1s
  ramp: 250ms
  registered_files: true      # as Hitchhike has them by default
  registered_buffers: true
matrix:
  engine: [io_uring, hitchhike-uring]
  taskrun: [interrupt, coop, defer]
  depth: [1, 256]
baseline: {taskrun: interrupt}
collect: [irq]
plots:
  - {x: taskrun, y: iops, series: engine}
