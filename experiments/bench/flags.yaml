# Batches of 64 with RWF_NOWAIT, and on a polled ring, with merging off and on.
version: 1
workload: command
command:
  source: ./client
  build: cc -O2 -static -o client client.c $(pkg-config --static --libs hitchhike)
  run: ./client {way} {device}
  readonly: true
params: {device: ssd0, nomerges: 2}
matrix:
  way: [aio-nowait, uring-nowait, uring-hipri]
  auto_merge: [false, true]
expect:
  - metric: instructions_per_io
    of: {auto_merge: false}
    against: {auto_merge: true}
    at_least: 2.5  # The aim is 4.
