# Which engine for my drive? Every way to read it from one thread, ranked at each depth.
# Set bs and depth to your program's. An engine that the host cannot run is skipped with the reason.
version: 1
name: which-engine
workload: reads
repeat: 3
params:
  device: ssd0
  bs: 4k
  runtime: 1s
  ramp: 250ms
  max_workers: 256      # so that `threads` reaches the greatest depth
matrix:
  depth: [1, 256]
  engine:
    - psync
    - threads
    - libaio
    - io_uring
    - io_uring-fixed
    - io_uring-iopoll
    - io_uring-sqpoll
    - io_uring_cmd
    - io_uring_cmd-iopoll
    - auto-aio
    - auto-uring
    - hitchhike-aio
    - hitchhike-uring
    - hitchhike-uring-iopoll
plots:
  - {x: engine, y: iops}
rank: [iops, iops_per_core]
